#include "common/discovery/device_traits.h"

#include "common/support/text.h"

#include <algorithm>
#include <charconv>
#include <optional>

namespace davit {
namespace {

/// For each device, whether it is meant.
using Matches = std::vector<bool>;

bool has_architecture(const DeviceCandidate &device, std::string_view name) {
  const std::string_view arch = device.info.arch ? device.info.arch : "";
  if (name == "nvptx" || name == "nvptx64")
    return arch.starts_with("sm_");
  if (name == "amdgcn" || name == "gcn")
    return arch.starts_with("gfx");
  if (name == "x86_64")
    return arch == "host";
  // An AMD GPU's may be followed by its features, as in gfx90a:xnack-.
  return name == arch || name == arch.substr(0, arch.find(':'));
}

/// Evaluates as it reads.
class Parser {
public:
  Parser(std::string_view text, std::span<const DeviceCandidate> devices)
      : rest_(text), devices_(devices) {}

  Result<std::vector<size_t>> list() {
    std::vector<size_t> chosen;
    do {
      for (const size_t position : DAVIT_UNWRAP(item()))
        if (std::ranges::count(chosen, position) == 0)
          chosen.push_back(position);
    } while (take(",") && !at_end());
    if (!at_end())
      return expected("a comma");
    return chosen;
  }

private:
  static constexpr unsigned kDeepest = 32;

  bool at_end() const { return trimmed(rest_).empty(); }

  bool take(std::string_view token) {
    rest_ = trimmed(rest_);
    if (!rest_.starts_with(token))
      return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  std::optional<size_t> take_number() {
    rest_ = trimmed(rest_);
    size_t number = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), number);
    if (error != std::errc())
      return std::nullopt;
    rest_ = {end, rest_.end()};
    return number;
  }

  Status expected(const char *what) const {
    return at_end() ? failure("%s is missing at the end", what)
                    : failure("expected %s at '%s'", what, std::string(trimmed(rest_)).c_str());
  }

  template <class Predicate> Matches those(Predicate holds) const {
    Matches matches;
    for (const DeviceCandidate &device : devices_)
      matches.push_back(holds(device));
    return matches;
  }

  Matches numbered(size_t number) const {
    return those([&](const DeviceCandidate &device) {
      return static_cast<size_t>(&device - devices_.data()) == number;
    });
  }

  Result<std::vector<size_t>> item() {
    const Matches matches = DAVIT_UNWRAP(expression(0));
    std::vector<size_t> positions;
    for (size_t i = 0; i < matches.size(); ++i)
      if (matches[i])
        positions.push_back(i);
    if (!take("["))
      return positions;
    return section_of(positions);
  }

  /// [index] or [first:length:stride], in which any part may be left out.
  Result<std::vector<size_t>> section_of(const std::vector<size_t> &positions) {
    const std::optional<size_t> first = take_number();
    size_t length = 1;
    size_t stride = 1;
    if (take(":")) {
      length = take_number().value_or(SIZE_MAX);
      stride = take(":") ? take_number().value_or(1) : 1;
    } else if (!first) {
      return expected("an index");
    }
    if (stride == 0)
      return failure("a stride cannot be 0");
    if (!take("]"))
      return expected("']'");
    std::vector<size_t> section;
    for (size_t at = first.value_or(0); at < positions.size() && section.size() < length;
         at += std::min(stride, positions.size()))
      section.push_back(positions[at]);
    return section;
  }

  // NOLINTBEGIN(misc-no-recursion): kDeepest bounds it.
  Result<Matches> expression(unsigned depth) {
    Matches matches = DAVIT_UNWRAP(operand(depth));
    const bool all = trimmed(rest_).starts_with("&&");
    while (take(all ? "&&" : "||")) {
      const Matches more = DAVIT_UNWRAP(operand(depth));
      for (size_t i = 0; i < matches.size(); ++i)
        matches[i] = all ? matches[i] && more[i] : matches[i] || more[i];
    }
    if (take(all ? "||" : "&&"))
      return failure("&& and || can be mixed only with brackets");
    return matches;
  }

  Result<Matches> operand(unsigned depth) {
    if (depth > kDeepest)
      return failure("it is nested too deeply");
    if (take("!")) {
      Matches matches = DAVIT_UNWRAP(operand(depth + 1));
      matches.flip();
      return matches;
    }
    if (take("(")) {
      Matches matches = DAVIT_UNWRAP(expression(depth + 1));
      if (!take(")"))
        return expected("')'");
      return matches;
    }
    if (take("*"))
      return Matches(devices_.size(), true);
    if (const std::optional<size_t> number = take_number())
      return numbered(*number);
    for (const char *name : {"kind", "vendor", "arch", "isa", "uid", "device_num"})
      if (take(name))
        return trait(name, DAVIT_UNWRAP(argument()));
    return expected("kind, vendor, arch, isa, uid, device_num, a number or *");
  }
  // NOLINTEND(misc-no-recursion)

  Result<std::string_view> argument() {
    if (!take("("))
      return expected("'('");
    std::string_view value = trimmed(rest_.substr(0, rest_.find(')')));
    if (value.empty())
      return expected("a value");
    take(value);
    if (!take(")"))
      return expected("')'");
    if (value.size() > 2 && value.starts_with('"') && value.ends_with('"'))
      value = value.substr(1, value.size() - 2);
    return value;
  }

  Result<Matches> trait(std::string_view name, std::string_view value) const {
    using Device = const DeviceCandidate &;
    if (name == "vendor")
      return those([&](Device device) { return device.is_made_by(value); });
    if (name == "uid")
      return those([&](Device device) { return lower_case(device.uid()) == value; });
    if (name == "arch" || name == "isa")
      return those([&](Device device) { return has_architecture(device, value); });
    if (name == "device_num") {
      if (const std::optional<uint64_t> number = parse_number(value))
        return numbered(*number);
      return failure("device_num takes a number");
    }
    if (value == "cpu" || value == "gpu")
      return those([&](Device device) { return device.is_cpu() == (value == "cpu"); });
    // The host itself is always available, and is none of these.
    if (value == "any" || value == "nohost" || value == "host" || value == "fpga")
      return Matches(devices_.size(), value == "any" || value == "nohost");
    return failure("kind takes gpu, cpu, fpga, nohost, host or any");
  }

  std::string_view rest_;
  const std::span<const DeviceCandidate> devices_;
};

} // namespace

Result<std::vector<size_t>> select_by_traits(std::string_view list,
                                             std::span<const DeviceCandidate> devices) {
  const std::string text = lower_case(list);
  return Parser(text, devices).list();
}

} // namespace davit
