// davit-cc describes a section in hints. Other binaries have Clang's description, which leaves out
// some of what locates the first element, so that is rebuilt as far as it can be.
#include "libomptarget/mapping/strided.h"

#include "common/abi/map_hints.h"
#include "libomptarget/support/log.h"
#include "libomptarget/support/source_text.h"

#include <algorithm>
#include <atomic>
#include <cinttypes>

namespace davit {
namespace {

/// Outermost first. The last has a count of 1, and the size of an element as its stride.
struct ClangDimension {
  uint64_t offset; ///< In elements of this dimension, whose size is not given.
  uint64_t count;
  uint64_t stride;
};

constexpr size_t kMostDimensions = 32;
constexpr const char *kRemedy = "rebuild the program with davit-cc";

StridedSection element_at(uintptr_t address, uint64_t bytes) {
  return {{reinterpret_cast<char *>(address), reinterpret_cast<char *>(address), bytes}};
}

Status repeat(StridedSection &section, uint64_t count, uint64_t stride, const MapItem &item) {
  const auto signed_count = static_cast<int64_t>(count);
  if (signed_count > 1 && static_cast<int64_t>(stride) <= 0 && section.runs.run_bytes > 0)
    return failure("%s has a stride of %" PRId64 " bytes; a stride must be positive",
                   describe_variable(item.name).c_str(), static_cast<int64_t>(stride));
  section.runs.repeat({signed_count > 0 ? count : 0, stride, stride});
  return {};
}

// The item's size is the number of dimensions if the last length is a constant, and else that
// length in bytes.
bool is_last(const ClangDimension *dimensions, size_t position, uint64_t size) {
  const ClangDimension &last = dimensions[position];
  if (dimensions->offset == kFirstDimensionMark)
    return last.offset == kLastDimensionMark;
  return last.offset == 0 && last.count == 1 &&
         (size == position + 1 || size == dimensions[position - 1].count * last.stride);
}

Result<uintptr_t> rebuild_first_address(const MapItem &item, std::span<const MapItem> items,
                                        std::span<const ClangDimension> dimensions) {
  if (const uint64_t parent = item.type >> map::kMemberOfShift) {
    // The parent starts at its lowest member, which is known to be this one only if it is alone.
    if (std::ranges::count(items, parent, [](const MapItem &other) {
          return other.type >> map::kMemberOfShift;
        }) > 1)
      return failure("Clang did not record where the strided member %s starts; give it a "
                     "directive of its own, or %s",
                     describe_variable(item.name).c_str(), kRemedy);
    return std::ranges::find(items, static_cast<int32_t>(parent - 1), &MapItem::position)->begin;
  }
  const size_t innermost = dimensions.size() - 2;
  uintptr_t first = item.base + dimensions[innermost].offset * dimensions.back().stride;
  bool guessed = false;
  for (const ClangDimension &outer : dimensions.first(innermost)) {
    first += outer.offset * outer.stride;
    guessed |= outer.offset != 0;
  }
  static constinit std::atomic<bool> warned = false;
  if (guessed && !warned.exchange(true))
    warn("Clang did not record enough about the strided section %s. It is placed right only if it "
         "has no leading subscript, and no outer dimension has both a lower bound and a stride; "
         "%s to be sure",
         describe_variable(item.name).c_str(), kRemedy);
  return first;
}

Result<StridedSection> read_clangs(const MapItem &item, std::span<const MapItem> items) {
  const auto *descriptor = reinterpret_cast<const ClangDimension *>(item.begin);
  size_t last = 1;
  while (!is_last(descriptor, last, item.size))
    if (++last == kMostDimensions)
      return failure("the description of the strided section %s is not understood; %s",
                     describe_variable(item.name).c_str(), kRemedy);

  uintptr_t first = item.base;
  if (descriptor->offset != kFirstDimensionMark)
    first = DAVIT_UNWRAP(rebuild_first_address(item, items, {descriptor, last + 1}));
  StridedSection section = element_at(first, descriptor[last].stride);
  while (last-- > 0)
    DAVIT_TRY(repeat(section, descriptor[last].count, descriptor[last].stride, item));
  return section;
}

} // namespace

uint64_t StridedSection::extent() const {
  uint64_t bytes = runs.run_bytes;
  for (const BlockCopy::Dimension &dimension : runs.dimensions)
    bytes += (dimension.count - 1) * dimension.from_stride;
  return runs.run_bytes > 0 ? bytes : 0;
}

Result<StridedSection> read_strided_section(const MapItem &item, std::span<const MapItem> items,
                                            const MapArrays &arrays) {
  int32_t last = item.position;
  while (is_dimension(arrays, last + 1))
    ++last;
  if (last == item.position)
    return read_clangs(item, items);
  StridedSection section = element_at(item.begin, 1);
  for (; last > item.position; --last)
    DAVIT_TRY(repeat(section, hint_value(reinterpret_cast<uintptr_t>(arrays.begins[last])),
                     arrays.sizes[last], item));
  return section;
}

} // namespace davit
