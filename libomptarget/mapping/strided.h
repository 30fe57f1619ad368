// The descriptor that Clang passes for a section with gaps, as in `target update to(a[1:4:2])`.
#pragma once

#include "common/support/status.h"
#include "libomptarget/mapping/map_list.h"

#include <span>
#include <vector>

namespace davit {

struct StridedSection {
  struct Dimension {
    uint64_t count;
    uint64_t stride; ///< In bytes.
  };

  uintptr_t first = 0;
  uint64_t run_bytes = 0;            ///< 0 if the section is empty.
  std::vector<Dimension> dimensions; ///< Outermost first.

  /// From the first byte to the last.
  uint64_t extent() const;

  /// Calls `visit` with the address of each contiguous run, until it fails.
  template <class Visit>
  Status for_each_run(Visit visit, size_t depth = 0, uint64_t offset = 0) const {
    if (depth == dimensions.size())
      return visit(first + offset);
    for (uint64_t i = 0; i < dimensions[depth].count; ++i)
      DAVIT_TRY(for_each_run(visit, depth + 1, offset + i * dimensions[depth].stride));
    return {};
  }
};

/// Clang 22 passes a section whose stride is not a constant as if it had none. This is the error
/// for such an item, which only its text gives away.
Status check_stride_was_passed(const MapItem &item);

/// `items` is the whole list, which has the struct that `item` may be a member of.
Result<StridedSection> read_strided_section(const MapItem &item, std::span<const MapItem> items);

} // namespace davit
