#include "common/support/settings.h"

#include "common/support/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <optional>
#include <pwd.h>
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

/// Rounds up, so that a short limit does not become none.
std::optional<uint64_t> parse_seconds(std::string_view text) {
  if (is_among(text, "never|none|off|no|inf|infinite|infinity|unlimited|-1"))
    return 0;
  static constexpr std::pair<std::string_view, double> kUnits[] = {
      {"ms|msec", 0.001},
      {"|s|sec|secs|second|seconds", 1},
      {"m|min|mins|minute|minutes", 60},
      {"h|hr|hrs|hour|hours", 3600},
      {"d|day|days", 86400}};
  double total = 0;
  // Each round takes one part of "1h 30m".
  for (std::string_view rest = text; !rest.empty();) {
    double count = -1;
    const char *end =
        std::from_chars(rest.begin(), rest.end(), count, std::chars_format::fixed).ptr;
    rest = trimmed({end, rest.end()});
    const std::string_view name = rest.substr(0, rest.find_first_of("0123456789 "));
    const auto *unit =
        std::ranges::find_if(kUnits, [&](const auto &row) { return is_among(name, row.first); });
    rest = trimmed(rest.substr(name.size()));
    if (!(count >= 0) || unit == std::end(kUnits) || (name.empty() && !rest.empty()))
      return parse_amount(text);
    total += count * unit->second;
  }
  return static_cast<uint64_t>(std::min<double>(std::ceil(total), UINT32_MAX));
}

std::optional<uint64_t> parse_as(Setting::Type type, std::string_view text) {
  return type == Setting::Type::Duration ? parse_seconds(text) : parse_amount(text);
}

/// Empty if there is no such user. An empty name is this process's.
std::string home_of(const std::string &user) {
  if (const char *home = secure_getenv("HOME"); user.empty() && home && *home)
    return home;
  std::array<char, 4096> strings{};
  passwd entry{};
  passwd *found = nullptr;
  if (user.empty())
    getpwuid_r(geteuid(), &entry, strings.data(), strings.size(), &found);
  else
    getpwnam_r(user.c_str(), &entry, strings.data(), strings.size(), &found);
  return found ? found->pw_dir : "";
}

/// Does what a shell would have, had the value not been quoted or come from a job's file.
std::string with_homes(std::string_view paths) {
  std::vector<std::string> expanded;
  for (const std::string_view piece : split(paths, ':')) {
    const std::string_view path = trimmed(piece);
    const std::string_view first = path.substr(0, path.find('/'));
    const std::string home = first.starts_with('~') ? home_of(std::string(first.substr(1))) : "";
    expanded.push_back(home.empty() ? std::string(piece)
                                    : home + std::string(path.substr(first.size())));
  }
  return joined(expanded, ":");
}

std::string_view unquoted(std::string_view text) {
  const bool is_quoted =
      text.size() >= 2 && text.front() == text.back() && (text[0] == '"' || text[0] == '\'');
  return is_quoted ? trimmed(text.substr(1, text.size() - 2)) : text;
}

std::string_view choices_of(const Setting &setting) {
  return setting.type == Setting::Type::Switch ? kSwitchValues : setting.choices;
}

std::string typed_value(const Setting &setting) {
  const bool is_path = setting.type == Setting::Type::Path;
  const char *value = is_path ? secure_getenv(setting.name) : std::getenv(setting.name);
  const std::string_view text = unquoted(trimmed(value ? value : ""));
  if (is_path)
    return with_homes(text);
  return setting.type == Setting::Type::Text ? std::string(text) : lower_case(text);
}

bool is_valid(const Setting &setting, std::string_view value) {
  if (setting.type == Setting::Type::Number || setting.type == Setting::Type::Duration)
    return parse_as(setting.type, value).has_value();
  if (setting.type == Setting::Type::Path)
    return !value.starts_with('~');
  return choices_of(setting).empty() || is_among(value, choices_of(setting));
}

std::string advice_on(const Setting &setting, std::string_view value) {
  switch (setting.type) {
  case Setting::Type::Number:
    return "it takes a whole number, which may end in K, M or G";
  case Setting::Type::Duration:
    return "it takes a time such as 90, 90s, 5m or 1.5h, or 0 for no limit";
  case Setting::Type::Path:
    return "there is no such home folder, so give the whole path";
  default:
    return "did you mean " + std::string(nearest(value, split(choices_of(setting), '|'))) + "?";
  }
}

} // namespace

bool Setting::is_set() const {
  const std::string value = typed_value(*this);
  return !value.empty() && is_valid(*this, value);
}

std::string Setting::text() const { return is_set() ? typed_value(*this) : fallback; }

uint64_t Setting::number() const { return parse_as(type, lower_case(text())).value_or(0); }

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
    lines.push_back(formatted("%s=%s is not valid, so %s is used; %s", setting.name, value.c_str(),
                              *setting.fallback ? setting.fallback : "the default",
                              advice_on(setting, value).c_str()));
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
