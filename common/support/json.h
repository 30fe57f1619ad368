// JSON that may hold users' text. Bytes that are not UTF-8, as a path may have, become U+FFFD.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace davit {

using Json = nlohmann::ordered_json;

/// On one line.
std::string json_text(const Json &value);
/// `text` in quotes.
std::string json_string(std::string_view text);

} // namespace davit
