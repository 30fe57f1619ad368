// A construct's list items, with its mappers expanded and each item's purpose worked out.
#pragma once

#include "libomptarget/device/map_item.h"
#include "libomptarget/support/clang_abi.h"

#include <absl/container/inlined_vector.h>

#include <cstdint>

namespace davit {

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
