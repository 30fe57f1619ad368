#include "common/support/text.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdio>
#include <numeric>
#include <span>

namespace davit {
namespace {

size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

std::string in_largest_unit(uint64_t amount, uint64_t step, std::span<const char *const> units) {
  size_t unit = 0;
  uint64_t scale = 1;
  for (; unit + 1 < units.size() && amount / scale >= step; ++unit)
    scale *= step;
  return formatted("%.*f %s", unit == 0 ? 0 : 1,
                   static_cast<double>(amount) / static_cast<double>(scale), units[unit]);
}

} // namespace

std::string format_list(const char *format, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  std::string text(static_cast<size_t>(std::max(std::vsnprintf(nullptr, 0, format, again), 0)), 0);
  va_end(again);
  std::vsnprintf(text.data(), text.size() + 1, format, arguments);
  return text;
}

std::string formatted(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  std::string text = format_list(format, arguments);
  va_end(arguments);
  return text;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  // Not tolower: the program's locale must not change what a setting means.
  for (char &letter : lower)
    if (letter >= 'A' && letter <= 'Z')
      letter = static_cast<char>(letter - 'A' + 'a');
  return lower;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (size_t end = text.find(separator); end != std::string_view::npos;
       end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

std::string joined(const std::vector<std::string> &pieces, std::string_view separator) {
  std::string text;
  for (const std::string &piece : pieces)
    text.append(&piece == pieces.data() ? "" : separator).append(piece);
  return text;
}

std::optional<uint64_t> parse_number(std::string_view text) {
  const bool hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  text.remove_prefix(hexadecimal ? 2 : 0);
  uint64_t number = 0;
  const auto [end, error] =
      std::from_chars(text.begin(), text.end(), number, hexadecimal ? 16 : 10);
  if (error != std::errc() || end != text.end())
    return std::nullopt;
  return number;
}

std::string readable_bytes(uint64_t bytes) {
  constexpr std::array kUnits = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  return in_largest_unit(bytes, 1024, kUnits);
}

std::string readable_time(uint64_t nanoseconds) {
  constexpr std::array kUnits = {"ns", "us", "ms", "s"};
  return in_largest_unit(nanoseconds, 1000, kUnits);
}

std::string_view nearest(std::string_view text, const std::vector<std::string_view> &candidates) {
  return *std::ranges::min_element(
      candidates, {}, [&](std::string_view candidate) { return edit_distance(text, candidate); });
}

} // namespace davit
