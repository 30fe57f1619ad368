#include "common/support/settings.h"

#include "common/support/text.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <unistd.h>

namespace davit {
namespace {

constexpr std::string_view kSwitchedOn = "1|on|true|yes";
constexpr std::string_view kSwitchValues = "1|on|true|yes|0|off|false|no";

bool is_among(std::string_view word, std::string_view choices) {
  return std::ranges::count(split(choices, '|'), word) > 0;
}

std::optional<uint64_t> parse_amount(std::string_view text) {
  // LLVM documents LIBOMPTARGET_INFO=-1 for "all bits".
  if (text == "-1")
    return UINT64_MAX;
  const size_t unit_start = std::min(text.find_first_of("kmg"), text.size());
  const std::string_view unit = text.substr(unit_start);
  if (!unit.empty() && !is_among(unit.substr(1), "|b|ib"))
    return std::nullopt;
  const size_t shift = unit.empty() ? 0 : 10 * (std::string_view("kmg").find(unit[0]) + 1);
  const std::optional<uint64_t> number = parse_number(trimmed(text.substr(0, unit_start)));
  if (!number || *number > UINT64_MAX >> shift)
    return std::nullopt;
  return *number << shift;
}

std::string_view choices_of(const Setting &setting) {
  return setting.type == Setting::Type::Switch ? kSwitchValues : setting.choices;
}

std::string typed_value(const Setting &setting) {
  const bool is_path = setting.type == Setting::Type::Path;
  const char *value = is_path ? secure_getenv(setting.name) : std::getenv(setting.name);
  const std::string_view text = trimmed(value ? value : "");
  return is_path || setting.type == Setting::Type::Text ? std::string(text) : lower_case(text);
}

bool is_valid(const Setting &setting, std::string_view value) {
  if (setting.type == Setting::Type::Number)
    return parse_amount(value).has_value();
  return choices_of(setting).empty() || is_among(value, choices_of(setting));
}

} // namespace

bool Setting::is_set() const {
  const std::string value = typed_value(*this);
  return !value.empty() && is_valid(*this, value);
}

std::string Setting::text() const { return is_set() ? typed_value(*this) : fallback; }

uint64_t Setting::number() const { return parse_amount(lower_case(text())).value_or(0); }

bool Setting::enabled() const { return is_among(text(), kSwitchedOn); }

std::span<const Setting> settings::all() {
#define DAVIT_LIST_SETTING(constant, ...) constant,
  static constexpr Setting kAll[] = {DAVIT_SETTINGS(DAVIT_LIST_SETTING)};
#undef DAVIT_LIST_SETTING
  return kAll;
}

std::vector<std::string> settings::mistakes() {
  std::vector<std::string> lines;
  std::vector<std::string_view> names;
  for (const Setting &setting : all()) {
    names.emplace_back(setting.name);
    const std::string value = typed_value(setting);
    if (value.empty() || is_valid(setting, value))
      continue;
    const std::string advice =
        setting.type == Number
            ? "it takes a whole number"
            : "did you mean " + std::string(nearest(value, split(choices_of(setting), '|'))) + "?";
    lines.push_back(formatted("%s=%s is not valid, so %s is used; %s", setting.name, value.c_str(),
                              setting.fallback, advice.c_str()));
  }
  for (char **variable = environ; variable && *variable; ++variable) {
    const std::string name(split(*variable, '=').front());
    if (name.starts_with("DAVIT_") && std::ranges::count(names, name) == 0)
      lines.push_back(name + " is not a setting of Davit and has no effect; did you mean " +
                      std::string(nearest(name, names)) + "?");
  }
  return lines;
}

} // namespace davit
