// Clang's descriptor leaves out some of what locates a section's first element, so davit-cc's pass
// plugin supplies that element's address. For other binaries it is rebuilt as far as it can be.
#include "libomptarget/mapping/strided.h"

#include "common/abi/strided_marks.h"
#include "libomptarget/support/log.h"
#include "libomptarget/support/source_text.h"

#include <algorithm>
#include <atomic>
#include <cctype>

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
  bool guessed =
      static_cast<size_t>(std::ranges::count(expression_of(item.name), '[')) >= dimensions.size();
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

/// Whether the last subscript is written `lower : length : stride`, with a stride other than 1.
bool is_written_with_stride(std::string_view expression) {
  int depth = 0;
  int colons = 0;
  for (size_t at = expression.size(); expression.ends_with(']') && at-- > 0;) {
    const char letter = expression[at];
    depth += (letter == ']' || letter == ')') - (letter == '[' || letter == '(');
    if (depth == 0)
      break;
    const bool is_scope = at > 1 && expression.substr(at - 1).starts_with("::") &&
                          (std::isalpha(static_cast<unsigned char>(expression[at - 2])) ||
                           expression[at - 2] == '>' || expression[at - 2] == '_');
    if (is_scope)
      --at;
    else if (depth == 1)
      colons += (letter == ':') - (letter == '?');
  }
  return colons >= 2 && !expression.ends_with(":1]") && !expression.ends_with(":]");
}

} // namespace

Status check_stride_was_passed(const MapItem &item) {
  if (item.role == MapItem::Role::Strided || !is_written_with_stride(expression_of(item.name)))
    return {};
  return failure("Clang did not pass the stride of %s, because it is not a constant; make it one, "
                 "or update the elements in a loop",
                 describe_variable(item.name).c_str());
}

uint64_t StridedSection::extent() const {
  uint64_t bytes = run_bytes;
  for (const Dimension &dimension : dimensions)
    bytes += (dimension.count - 1) * dimension.stride;
  return bytes;
}

Result<StridedSection> read_strided_section(const MapItem &item, std::span<const MapItem> items) {
  const auto *descriptor = reinterpret_cast<const ClangDimension *>(item.begin);
  size_t last = 1;
  while (!is_last(descriptor, last, item.size))
    if (++last == kMostDimensions)
      return failure("the description of the strided section %s is not understood; %s",
                     describe_variable(item.name).c_str(), kRemedy);

  StridedSection section{item.base, descriptor[last].stride};
  if (descriptor->offset != kFirstDimensionMark)
    section.first = DAVIT_UNWRAP(rebuild_first_address(item, items, {descriptor, last + 1}));
  for (const ClangDimension &dimension : std::span(descriptor, last)) {
    if (static_cast<int64_t>(dimension.count) <= 0)
      return StridedSection{};
    section.dimensions.push_back({dimension.count, dimension.stride});
  }
  for (; !section.dimensions.empty() && section.dimensions.back().stride == section.run_bytes;
       section.dimensions.pop_back())
    section.run_bytes *= section.dimensions.back().count;
  return section;
}

} // namespace davit
