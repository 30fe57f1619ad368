// A construct's list items, with its mappers expanded and each item's purpose worked out.
#pragma once

#include "libomptarget/device/map_item.h"
#include "libomptarget/device/partial_structs.h"
#include "libomptarget/support/clang_abi.h"

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <cstring>

namespace davit {

/// Room for the items of most constructs without an allocation.
using MapList = absl::InlinedVector<MapItem, 32>;

/// A struct of which the list names a member.
struct NamedStruct {
  HostRange range;
  uintptr_t pointer; ///< The member through which a list item is reached, or 0.
};

/// What a list has besides its items. Most have none of it.
struct MapListExtras {
  bool has_captures = false;
  absl::InlinedVector<NamedStruct, 4> structs;
  absl::InlinedVector<uintptr_t, 4> constants; ///< Where items start that the program only reads.
};

void read_map_list(const MapArrays &arrays, MapList &items, MapListExtras &extras);
/// Whether there is such a position, and it holds a dimension of a strided section.
bool is_dimension(const MapArrays &arrays, int32_t position);
void expand_mapper(Mapper mapper, const MapItem &item, MapList &items);
/// Attaches the pointer to what it points at now, if one of the two becomes present.
MapItem attach_item(uintptr_t pointer, const char *name);

inline uintptr_t read_pointer(uintptr_t address) {
  uintptr_t value = 0;
  std::memcpy(&value, reinterpret_cast<const void *>(address), sizeof value);
  return value;
}

/// The handle that a mapper passes back to the runtime.
class MapperExpansion {
public:
  MapperExpansion(MapList &items, const MapItem &clause) : items_(items), clause_(clause) {}
  void add(void *base, void *begin, int64_t size, int64_t type, const char *name);
  size_t count() const { return count_; }
  const MapItem &clause() const { return clause_; }

private:
  MapList &items_;
  const MapItem clause_;
  size_t count_ = 0;
};

} // namespace davit
