// Small string helpers. The run-time libraries avoid iostreams, whose statics have destructors.
#pragma once

#include <cstdarg>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace davit {

[[gnu::format(printf, 1, 2)]] std::string formatted(const char *format, ...);
[[gnu::format(printf, 1, 0)]] std::string format_list(const char *format, va_list arguments);

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);
/// Keeps empty pieces.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string joined(const std::vector<std::string> &pieces, std::string_view separator);
/// A whole decimal or 0x-prefixed number, and nothing else.
std::optional<uint64_t> parse_number(std::string_view text);
/// "512 B", "1.5 MiB".
std::string readable_bytes(uint64_t bytes);
/// "850 ns", "1.2 ms".
std::string readable_time(uint64_t nanoseconds);
/// The candidate with the least edit distance to `text`.
std::string_view nearest(std::string_view text, const std::vector<std::string_view> &candidates);

} // namespace davit
