#include "common/support/json.h"

#include "common/support/text.h"

#include <bit>

namespace davit {
namespace {

/// The bytes in the character that starts `text`, or 0 if they are malformed.
size_t character_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  const size_t length = std::countl_one(first);
  if (length == 0)
    return 1;
  if (length == 1 || length > 4 || length > text.size())
    return 0;
  uint32_t code = first & (0x7F >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xC0) != 0x80)
      return 0;
    code = code << 6 | (next & 0x3F);
  }
  constexpr uint32_t kSmallest[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= kSmallest[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

} // namespace

std::string json_string(std::string_view text) {
  std::string json = "\"";
  while (!text.empty()) {
    const size_t length = character_length(text);
    if (length == 0)
      json += "\\ufffd";
    else if (text[0] == '"' || text[0] == '\\')
      json += {'\\', text[0]};
    else if (static_cast<unsigned char>(text[0]) < ' ')
      json += formatted("\\u%04x", text[0]);
    else
      json += text.substr(0, length);
    text.remove_prefix(length ? length : 1);
  }
  return json + '"';
}

} // namespace davit
