// One list item of a construct, and where it lies on the device.
#pragma once

#include "libomptarget/device/mapping_table.h"

#include <cstdint>

namespace davit {

struct MapItem {
  enum class Role : uint8_t {
    Storage, ///< Is made present and counted. If its size is 0, only what is present is counted.
    Address, ///< Only its device address is wanted.
    Attach,  ///< The pointer at `pointer` is to point at the device's copy of `begin`.
    Capture, ///< The same, for what a lambda captured by reference.
    Literal,
    Private,
    Strided
  };

  uintptr_t begin;
  uint64_t size;
  uint64_t type;
  uintptr_t base;    ///< The host address whose translation a kernel receives.
  uintptr_t pointer; ///< For Attach and Capture.
  const char *name;
  Mapping *mapping;
  Mapping *pointer_mapping;
  /// `base` on the device, once known; `base` itself where nothing is mapped.
  uintptr_t device_base;
  int32_t position; ///< In the construct's arrays; -1 for an item that a mapper or Davit added.
  Role role;
  bool created; ///< It made its mapping or, once a region has been entered, another item of that
                ///< did.
  bool is_completed; ///< `device_base` is in a StructRoom, whose gaps are filled.

  bool has(uint64_t flags) const { return (type & flags) != 0; }
};

/// The runtime is not told types, so it keeps the alignment that an address has, up to this.
inline constexpr uint64_t kLargestAlignment = uint64_t{2} << 20;

inline uint64_t alignment_of(uint64_t number) {
  const uint64_t bits = number | kLargestAlignment;
  return bits & -bits;
}

} // namespace davit
