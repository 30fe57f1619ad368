// Users' text inside JSON.
#pragma once

#include <string>
#include <string_view>

namespace davit {

/// `text` in quotes. Bytes that are not UTF-8, as a path may hold, become U+FFFD.
std::string json_string(std::string_view text);

} // namespace davit
