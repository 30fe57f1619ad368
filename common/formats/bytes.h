// Bounds-checked reads of bytes that may be truncated or damaged.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

namespace davit {

inline std::optional<std::string_view> slice(std::string_view bytes, uint64_t offset,
                                             uint64_t size) {
  if (offset > bytes.size() || size > bytes.size() - offset)
    return std::nullopt;
  return bytes.substr(offset, size);
}

/// A copy, because the bytes need not be aligned.
template <class T> std::optional<T> read_at(std::string_view bytes, uint64_t offset) {
  const std::optional<std::string_view> source = slice(bytes, offset, sizeof(T));
  if (!source)
    return std::nullopt;
  T value;
  std::memcpy(&value, source->data(), source->size());
  return value;
}

/// Up to the next NUL or the end. Empty if `offset` is past the end.
inline std::string_view string_at(std::string_view bytes, uint64_t offset) {
  return offset < bytes.size() ? bytes.substr(offset, bytes.find('\0', offset) - offset) : "";
}

} // namespace davit
