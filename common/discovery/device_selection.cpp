#include "common/discovery/device_selection.h"

#include "common/support/settings.h"
#include "common/support/text.h"

#include <algorithm>
#include <cstring>

namespace davit {
namespace {

std::string canonical_plugin(std::string_view typed) {
  std::string name = lower_case(trimmed(typed));
  std::ranges::replace(name, '-', '_');
  if (name == "opencl")
    return "opencl_spirv";
  return name == "hsa" ? "amdgpu" : name;
}

bool is_cpu(const DeviceCandidate &candidate) { return candidate.info.flags & DAVIT_DEVICE_CPU; }

bool is_same_device(const DeviceCandidate &one, const DeviceCandidate &other) {
  const bool has_uuid = std::ranges::any_of(one.info.uuid, [](uint8_t byte) { return byte != 0; });
  return has_uuid && one.plugin != other.plugin &&
         std::ranges::equal(one.info.uuid, other.info.uuid);
}

} // namespace

DeviceSelection::DeviceSelection(std::string_view setting) {
  for (const std::string_view term : split(setting, ',')) {
    const size_t colon = std::min(term.find(':'), term.size());
    if (!trimmed(term).empty())
      terms_.push_back({canonical_plugin(term.substr(0, colon)),
                        lower_case(trimmed(term.substr(std::min(colon + 1, term.size()))))});
  }
}

bool DeviceSelection::Term::matches(const DeviceCandidate &candidate) const {
  if (plugin != canonical_plugin(candidate.plugin))
    return false;
  if (const std::optional<uint64_t> index = parse_number(device))
    return *index == candidate.index;
  if (device == "cpu" || device == "gpu")
    return is_cpu(candidate) == (device == "cpu");
  const auto mentions = [&](const char *text) {
    return text && lower_case(text).find(device) != std::string::npos;
  };
  return device.empty() || mentions(candidate.info.name) || mentions(candidate.info.vendor) ||
         mentions(candidate.info.arch);
}

bool DeviceSelection::wants_plugin(std::string_view plugin) const {
  return is_default() || std::ranges::count(terms_, canonical_plugin(plugin), &Term::plugin) > 0;
}

std::vector<size_t> DeviceSelection::choose(std::span<const DeviceCandidate> candidates) const {
  std::vector<size_t> chosen;
  const auto add_each = [&](auto wanted) {
    for (size_t i = 0; i < candidates.size(); ++i)
      if (!candidates[i].info.unusable && std::ranges::count(chosen, i) == 0 &&
          wanted(candidates[i]))
        chosen.push_back(i);
  };
  for (const Term &term : terms_)
    add_each([&](const DeviceCandidate &candidate) { return term.matches(candidate); });
  if (is_default())
    for (const bool cpus : {false, true})
      add_each([&](const DeviceCandidate &candidate) {
        return is_cpu(candidate) == cpus && std::ranges::none_of(chosen, [&](size_t earlier) {
                 return is_same_device(candidates[earlier], candidate);
               });
      });
  return chosen;
}

std::vector<std::string>
DeviceSelection::mistakes(const std::vector<std::string_view> &plugins) const {
  std::vector<std::string_view> spellings = plugins;
  std::ranges::replace(spellings, std::string_view("opencl_spirv"), std::string_view("opencl"));
  std::vector<std::string> lines;
  for (const Term &term : terms_)
    if (!plugins.empty() && std::ranges::count(plugins, term.plugin, canonical_plugin) == 0)
      lines.push_back(formatted("%s: there is no plugin '%s'; did you mean %s?",
                                settings::kDevices.name, term.plugin.c_str(),
                                std::string(nearest(term.plugin, spellings)).c_str()));
  return lines;
}

} // namespace davit
