// A construct's list items, with its mappers expanded and each item's purpose worked out.
#pragma once

#include "libomptarget/abi.h"

#include <absl/container/inlined_vector.h>

#include <cstdint>

namespace davit {

struct Mapping;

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

  bool has(uint64_t flags) const { return (type & flags) != 0; }
};

/// Room for the items of most constructs without an allocation.
using MapList = absl::InlinedVector<MapItem, 32>;

void read_map_list(const MapArrays &arrays, MapList &items);

/// The handle that a mapper passes back to the runtime.
class MapperExpansion {
public:
  MapperExpansion(MapList &items, const MapItem &clause) : items_(items), clause_(clause) {}
  void add(void *base, void *begin, int64_t size, int64_t type, const char *name);
  size_t count() const { return count_; }

private:
  MapList &items_;
  const MapItem clause_;
  size_t count_ = 0;
};

} // namespace davit
