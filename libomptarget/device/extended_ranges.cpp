#include "libomptarget/device/extended_ranges.h"

#include "libomptarget/device/mapping_table.h"

#include <bit>

namespace davit {

ExtendedRanges::Range ExtendedRanges::range_of(Mapping &mapping, uintptr_t base) {
  // A base that has wrapped below 0 lies before the mapping still, but only it can be matched.
  const bool wrapped = static_cast<intptr_t>(base) < 0;
  const uintptr_t first = wrapped ? base : std::min(base, mapping.end);
  const uintptr_t last = wrapped ? base : std::max(base, mapping.begin - 1);
  return {static_cast<unsigned>(std::bit_width(last - first)), first, last, &mapping};
}

/// Among one group's ranges that hold the pointer, the shortest of those that start last.
const ExtendedRanges::Range *ExtendedRanges::last_to_start(unsigned magnitude,
                                                           uintptr_t pointer) const {
  auto after = ranges_.upper_bound({magnitude, pointer, UINTPTR_MAX, nullptr});
  while (after != ranges_.begin()) {
    const Range &longest = *std::prev(after);
    if (longest.magnitude != magnitude ||
        static_cast<unsigned>(std::bit_width(pointer - longest.first)) > magnitude)
      break;
    if (longest.last >= pointer)
      return &*ranges_.lower_bound({magnitude, longest.first, pointer, nullptr});
    after = ranges_.lower_bound({magnitude, longest.first, 0, nullptr});
  }
  return nullptr;
}

Mapping *ExtendedRanges::matching(uintptr_t pointer) const {
  Mapping *best = nullptr;
  std::pair<bool, uintptr_t> best_rank;
  for (auto group = ranges_.begin(); group != ranges_.end();
       group = ranges_.lower_bound({group->magnitude + 1, 0, 0, nullptr})) {
    const Range *range = last_to_start(group->magnitude, pointer);
    if (!range)
      continue;
    const Mapping &mapping = *range->mapping;
    const std::pair rank = pointer < mapping.begin
                               ? std::pair(pointer != range->first, mapping.begin - pointer)
                               : std::pair(pointer != range->last, pointer - mapping.end);
    if (!best || rank < best_rank) {
      best = range->mapping;
      best_rank = rank;
    }
  }
  return best;
}

} // namespace davit
