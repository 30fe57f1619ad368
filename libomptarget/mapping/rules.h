// What the source files of DataEnvironment share.
#pragma once

#include "common/abi/map_hints.h"
#include "libomptarget/mapping/data_environment.h"
#include "libomptarget/support/source_text.h"

#include <algorithm>

namespace davit {

using Role = MapItem::Role;
using State = Mapping::State;

/// Up to here, searching a list beats sorting it.
inline constexpr size_t kShortList = 16;

/// Whether all of the item is in its mapping, so that it can be copied.
inline bool is_whole(const MapItem &item) {
  return item.role == Role::Storage && item.size > 0 && item.mapping &&
         item.mapping->contains(item.begin, item.size);
}

/// Whether the kernel gets its address, also if a mapper has stood in for it.
inline bool is_passed_by_address(const MapItem &item) {
  return (item.role == Role::Storage || item.role == Role::Address) &&
         item.has(map::kKernelArgument);
}

/// For a mapping that this construct has looked up: whether it is the one that made it.
inline bool is_new(const Mapping *mapping) {
  return mapping && mapping->state.load(std::memory_order_relaxed) == State::Filling;
}

/// A copy of such an array would overwrite what lies between its elements, unless one region has
/// had all of it to itself.
inline Status check_no_gaps(const MapItem &item) {
  if (!item.has(kMapHasGaps) || item.mapping->is_in_place()) [[likely]]
    return {};
  return failure(
      "%s is not contiguous, so it cannot be copied here; name the array that it is part "
      "of, or declare it CONTIGUOUS",
      describe_variable(item.name).c_str());
}

inline MapChange snapshot(MapChange::Kind kind, const Mapping &mapping) {
  const uint64_t counts = mapping.counts.load(std::memory_order_relaxed);
  return {kind,
          mapping.begin,
          mapping.end - mapping.begin,
          mapping.device_begin,
          static_cast<uint32_t>(counts),
          static_cast<uint32_t>(counts >> 32),
          mapping.name,
          mapping.has(Mapping::kInRoom)};
}

} // namespace davit
