// OpenMP's extended address ranges: the addresses between a mapped section and its base pointer,
// which a pointer may hold and still stand for the section. They overlap each other freely.
#pragma once

#include <absl/container/btree_set.h>

#include <cstdint>

namespace davit {

struct Mapping;

class ExtendedRanges {
public:
  /// `base` lies outside the mapping.
  void add(Mapping &mapping, uintptr_t base) { ranges_.insert(range_of(mapping, base)); }
  void remove(Mapping &mapping, uintptr_t base) { ranges_.erase(range_of(mapping, base)); }
  bool contains(Mapping &mapping, uintptr_t base) const {
    return ranges_.contains(range_of(mapping, base));
  }

  /// Of those whose range holds `pointer`: one that has it as its base, or else the nearest.
  Mapping *matching(uintptr_t pointer) const;

private:
  /// Ranges are grouped by the logarithm of their length, which bounds how far back a search looks.
  struct Range {
    unsigned magnitude;
    uintptr_t first;
    uintptr_t last;
    Mapping *mapping;
    auto operator<=>(const Range &) const = default;
  };

  static Range range_of(Mapping &mapping, uintptr_t base);
  const Range *last_to_start(unsigned magnitude, uintptr_t pointer) const;

  absl::btree_set<Range> ranges_;
};

} // namespace davit
