// A section with gaps, as in `target update to(a[1:4:2])`.
#pragma once

#include "common/support/status.h"
#include "libomptarget/device/block_copy.h"
#include "libomptarget/mapping/map_list.h"

#include <span>

namespace davit {

struct StridedSection {
  /// From the section on the host to itself.
  BlockCopy runs{};

  uintptr_t first() const { return reinterpret_cast<uintptr_t>(runs.from); }
  /// From the first byte to the last.
  uint64_t extent() const;
};

/// `items` is the whole list, which has the struct that `item` may be a member of.
Result<StridedSection> read_strided_section(const MapItem &item, std::span<const MapItem> items,
                                            const MapArrays &arrays);

} // namespace davit
