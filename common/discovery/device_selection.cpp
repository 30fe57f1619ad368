#include "common/discovery/device_selection.h"

#include "common/discovery/device_traits.h"
#include "common/support/settings.h"
#include "common/support/text.h"

#include <algorithm>

namespace davit {
namespace {

/// The name by which PoCL's platform goes. Its devices bear only the processor's.
constexpr const char *kPoclPlatform = "portable computing language";

std::string canonical_plugin(std::string_view typed) {
  std::string name = lower_case(trimmed(typed));
  std::ranges::replace(name, '-', '_');
  std::ranges::replace(name, ' ', '_');
  if (name == "opencl" || name == "ocl")
    return "opencl_spirv";
  if (name == "levelzero" || name == "level0" || name == "l0" || name == "ze")
    return "level_zero";
  return name == "hsa" || name == "rocm" ? "amdgpu" : name;
}

bool is_same_device(const DeviceCandidate &one, const DeviceCandidate &other) {
  return one.has_uuid() && one.plugin != other.plugin &&
         std::ranges::equal(one.info.uuid, other.info.uuid);
}

std::vector<size_t> default_order(std::span<const DeviceCandidate> candidates) {
  std::vector<size_t> order;
  for (const bool cpus : {false, true})
    for (size_t i = 0; i < candidates.size(); ++i)
      if (!candidates[i].info.unusable && candidates[i].is_cpu() == cpus &&
          std::ranges::none_of(order, [&](size_t earlier) {
            return is_same_device(candidates[earlier], candidates[i]);
          }))
        order.push_back(i);
  return order;
}

bool is_kind(std::string_view word) { return word == "cpu" || word == "gpu"; }

} // namespace

DeviceSelection::DeviceSelection(std::span<const PluginFile> plugins)
    : DeviceSelection(plugins, settings::kDevices.text(), settings::kAvailableDevices.text()) {}

DeviceSelection::DeviceSelection(std::span<const PluginFile> plugins, std::string_view devices,
                                 std::string_view available) {
  for (const PluginFile &file : plugins)
    plugins_.push_back(canonical_plugin(file.name));
  std::string list = lower_case(devices);
  std::ranges::replace(list, ';', ',');
  for (const std::string_view text : split(list, ','))
    if (!trimmed(text).empty())
      terms_.push_back(parse_term(trimmed(text)));

  std::vector<std::string> given;
  if (!terms_.empty())
    given.push_back(settings::kDevices.name + ("=" + std::string(devices)));
  if (!available.empty()) {
    const std::string typed = settings::kAvailableDevices.name + ("=" + std::string(available));
    if (const auto parsed = select_by_traits(available, {}); parsed.ok()) {
      available_ = available;
      given.push_back(typed);
    } else {
      available_mistake_ = typed + " is not valid, so it is ignored: " + parsed.status().text() +
                           "; it takes a list such as kind(gpu)&&vendor(amd),kind(cpu)[0],*";
    }
  }
  description_ = joined(given, " with ");
}

DeviceSelection::Term DeviceSelection::parse_term(std::string_view text) const {
  if (parse_number(text)) {
    // As in cuda:0,1.
    Term term = terms_.empty() || terms_.back().index.empty() ? Term() : terms_.back();
    term.index = text;
    return term;
  }
  const size_t colon = std::min(text.find(':'), text.size());
  const std::string head(trimmed(text.substr(0, colon)));
  const std::string tail(trimmed(text.substr(std::min(colon + 1, text.size()))));
  const bool has_index = parse_number(tail).has_value();
  Term term{.index = has_index ? tail : ""};
  if (const std::string plugin = canonical_plugin(head);
      std::ranges::count(plugins_, plugin) > 0 || is_own_plugin(plugin)) {
    term.plugin = plugin;
    term.device = has_index ? "" : tail;
  } else {
    term.device = has_index ? head : text;
  }
  if (term.device == "all" || term.device == "*")
    term.device.clear();
  return term;
}

bool DeviceSelection::Term::matches(const DeviceCandidate &candidate) const {
  if (!plugin.empty() && plugin != canonical_plugin(candidate.plugin))
    return false;
  if (is_kind(device))
    return candidate.is_cpu() == (device == "cpu");
  const auto mentions = [&](const char *text, std::string_view part) {
    return text && lower_case(text).find(part) != std::string::npos;
  };
  const davit_device_info &info = candidate.info;
  return mentions(info.name, device) || candidate.is_made_by(device) ||
         mentions(info.arch, device) ||
         (device == "pocl" && mentions(info.driver_version, kPoclPlatform));
}

bool DeviceSelection::wants_plugin(std::string_view plugin) const {
  const std::string name = canonical_plugin(plugin);
  return terms_.empty() || std::ranges::any_of(terms_, [&](const Term &term) {
           return term.plugin.empty() ? term.device != "pocl" || name == "opencl_spirv"
                                      : term.plugin == name;
         });
}

std::vector<size_t> DeviceSelection::choose(std::span<const DeviceCandidate> candidates) const {
  const std::vector<size_t> order = default_order(candidates);
  std::vector<size_t> chosen = terms_.empty() ? order : std::vector<size_t>();
  for (const Term &term : terms_) {
    const auto add = [&](size_t position, uint64_t index) {
      if ((term.index.empty() || parse_number(term.index) == index) &&
          std::ranges::count(chosen, position) == 0)
        chosen.push_back(position);
    };
    if (term.plugin.empty()) {
      for (uint64_t found = 0; const size_t position : order)
        if (term.matches(candidates[position]))
          add(position, found++);
    } else {
      for (size_t i = 0; i < candidates.size(); ++i)
        if (!candidates[i].info.unusable && term.matches(candidates[i]))
          add(i, candidates[i].index);
    }
  }
  if (available_.empty())
    return chosen;

  std::vector<DeviceCandidate> accessible(chosen.size());
  std::ranges::transform(chosen, accessible.begin(), [&](size_t i) { return candidates[i]; });
  std::vector<size_t> available = *select_by_traits(available_, accessible);
  for (size_t &position : available)
    position = chosen[position];
  return available;
}

std::vector<std::string> DeviceSelection::mistakes(std::span<const DeviceCandidate> devices) const {
  std::vector<std::string_view> spellings{"gpu", "cpu"};
  for (const std::string &plugin : plugins_)
    spellings.emplace_back(plugin == "opencl_spirv" ? "opencl" : plugin.c_str());
  std::vector<std::string> lines;
  for (const Term &term : terms_) {
    if (!term.plugin.empty() || term.device.empty() || is_kind(term.device) ||
        term.device == "pocl" ||
        std::ranges::any_of(devices, [&](const auto &device) { return term.matches(device); }))
      continue;
    const std::string word = term.device.substr(0, term.device.find(':'));
    lines.push_back(formatted("%s: there is no plugin '%s'; did you mean %s? No device here has "
                              "that name either. %s",
                              settings::kDevices.name, word.c_str(),
                              std::string(nearest(word, spellings)).c_str(), kValidForms));
  }
  if (!available_mistake_.empty())
    lines.push_back(available_mistake_);
  return lines;
}

} // namespace davit
