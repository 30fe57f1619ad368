// What davit-cc tells the runtime about list items, beyond what Clang does. Users' binaries hold
// these values.
//
// A hint is one more list item. Its address is a number that no memory has: its kind in the top
// byte, plus a value. So it travels wherever the list does, as into the task of a `nowait`.
#pragma once

#include <cstdint>

namespace davit {

enum class MapHint : uint8_t {
  /// One dimension of the section before it, outermost first; the last is the bytes of an element.
  /// The value is its count, and the size its stride in bytes.
  Dimension = 0xd1,
  /// The value is the address of a struct of which the list names a member. The size has the
  /// struct's in its low half. The high half is 0, or 1 + the offset of a member through which the
  /// list item is reached. The hints of one item go from its own struct outwards.
  Struct = 0xd2,
  /// The value is the address of a list item that the program can only read.
  Constant = 0xd3
};

// Flags of an item's type, from davit-fc.

/// Flang's own mapper is only to attach the item's pointer components, and not map their targets.
inline constexpr uint64_t kMapOnlyAttaches = uint64_t{1} << 43;
/// The array's elements lie apart, and the item is all from the first to the last.
inline constexpr uint64_t kMapHasGaps = uint64_t{1} << 45;
/// It is part of a descriptor, which `always` need copy only if the host has changed it.
inline constexpr uint64_t kMapIsDescriptor = uint64_t{1} << 46;

/// With this bit, an item's mapper is no function but Flang's description of its dynamic type.
inline constexpr uint64_t kMapperIsFortranType = uint64_t{1} << 63;

inline constexpr unsigned kHintShift = 56;

constexpr uint64_t hint_address(MapHint kind) { return uint64_t(kind) << kHintShift; }
/// A value may be negative.
constexpr MapHint hint_kind(uint64_t address) {
  return MapHint((address + (uint64_t{1} << (kHintShift - 1))) >> kHintShift);
}
constexpr uint64_t hint_value(uint64_t address) {
  return address - hint_address(hint_kind(address));
}

/// Davit 0.1 put these in place of the first and the last offset in Clang's own description of a
/// strided section, and made the item's base pointer the address of the first element.
inline constexpr uint64_t kFirstDimensionMark = UINT64_MAX;
inline constexpr uint64_t kLastDimensionMark = UINT64_MAX - 1;

} // namespace davit
