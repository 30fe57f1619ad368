// Bit operations that the scalar and vector units have in common.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

namespace davit::sim {

using u16 = uint16_t;
using i16 = int16_t;
using u32 = uint32_t;
using i32 = int32_t;
using u64 = uint64_t;
using i64 = int64_t;

template <class T> inline constexpr unsigned kBits = 8 * sizeof(T);

/// Shift counts wrap at the width of the value.
template <class T> T shift_left(T value, u32 count) { return T(value << count % kBits<T>); }
template <class T> T shift_right(T value, u32 count) { return T(value >> count % kBits<T>); }

/// Sign-extends if T is signed.
template <class T> T bit_field(T value, u32 offset, u32 width) {
  const T shifted = shift_right(value, offset);
  if (width == 0 || width >= kBits<T>)
    return width == 0 ? 0 : shifted;
  return shift_right(shift_left(shifted, kBits<T> - width), kBits<T> - width);
}

template <class T> T bit_mask(u32 width, u32 offset) {
  return shift_left(shift_left(T{1}, width) - 1, offset);
}

/// These searches give -1 when they find nothing.
template <class T> i32 lowest_one(T value) { return value ? std::countr_zero(value) : -1; }
template <class T> i32 leading_zeros(T value) { return value ? std::countl_zero(value) : -1; }
template <class T> i32 leading_sign_bits(T value) {
  return leading_zeros(std::make_unsigned_t<T>(value < 0 ? ~value : value));
}

} // namespace davit::sim
