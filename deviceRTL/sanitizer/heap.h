// The shadow of a device's heap, and the check of an access there.
#pragma once

#include "common/abi/heap_abi.h"
#include "deviceRTL/sanitizer/memory.h"

namespace davit::sanitizer {

/// A view of the shadow. It has one state for each *cell* of kHeapShadowScale bytes.
struct HeapShadow {
  enum State : uint8_t {
    kUnmarked = 0,
    kLength = 15, ///< How many of the cell's bytes belong to a block.
    kGap = 1 << 4,
    kFreed = 1 << 5,
    kFirst = 1 << 6
  };

  uint64_t begin;
  uint64_t bytes;
  uint64_t header;

  [[gnu::always_inline]] volatile Global<uint64_t> &is_kept() const {
    return *at<uint64_t>(header);
  }
  [[gnu::always_inline]] bool covers(uint64_t address) const { return address - begin < bytes; }
  [[gnu::always_inline]] volatile Global<uint8_t> &cell(uint64_t address) const {
    return at<uint8_t>(header + kHeapShadowHeaderBytes)[(address - begin) / kHeapShadowScale];
  }
  [[gnu::always_inline]] uint32_t state_at(uint64_t address) const {
    return covers(address) ? cell(address) : 0;
  }

  /// `address` is that of a cell.
  [[gnu::always_inline]] void mark(uint64_t address, uint64_t size, HeapUse use) const {
#pragma nounroll
    for (uint64_t offset = 0; offset < size; offset += kHeapShadowScale) {
      const uint64_t length = size - offset < kHeapShadowScale ? size - offset : kHeapShadowScale;
      cell(address + offset) = use == HeapUse::Gap     ? uint64_t{kGap}
                               : use == HeapUse::Freed ? cell(address + offset) | uint64_t{kFreed}
                                                       : length | (offset == 0 ? kFirst : 0);
    }
  }

  /// Of the block that starts here; 0 if it has more than `most`.
  [[gnu::always_inline]] uint64_t size_of_block(uint64_t first, uint64_t most) const {
    uint64_t size = 0;
#pragma nounroll
    for (uint32_t state = state_at(first); state & kLength && (size == 0 || !(state & kFirst));
         state = size % kHeapShadowScale ? 0 : state_at(first + size))
      if ((size += state & kLength) > most)
        return 0;
    return size;
  }

  /// In the block that holds `near`, or else in the last before that.
  [[gnu::always_inline]] PlaceInBlock place_of(uint64_t address, uint64_t near) const {
    constexpr uint64_t kLongestSearch = 1 << 20;
    uint64_t first = near - near % kHeapShadowScale;
#pragma nounroll
    while (near - first < kLongestSearch && state_at(first) != kUnmarked &&
           !(state_at(first) & kFirst))
      first -= kHeapShadowScale;
    const auto offset = static_cast<int64_t>(address - first);
    if (!(state_at(first) & kFirst) || offset != static_cast<int32_t>(offset))
      return {};
    return {static_cast<int32_t>(offset),
            static_cast<uint32_t>(size_of_block(first, kLongestSearch))};
  }
};

/// Whether to make an access that must lie in a block.
[[gnu::always_inline]] inline bool check_heap(const Access &access, const HeapShadow &heap,
                                              uint64_t base) {
  const auto is_live = [](uint32_t state) {
    return state & HeapShadow::kLength && !(state & HeapShadow::kFreed);
  };
  uint64_t address = access.address;
  uint32_t state = 0;
#pragma nounroll
  for (uint64_t left = access.bytes;;) {
    if (left == 0)
      return true;
    const uint64_t skipped = address % kHeapShadowScale;
    const uint64_t taken = left < kHeapShadowScale - skipped ? left : kHeapShadowScale - skipped;
    state = heap.state_at(address);
    if (!is_live(state) || skipped + taken > (state & HeapShadow::kLength))
      break;
    address += taken;
    left -= taken;
  }
  const uint32_t of_base = heap.state_at(base);
  const bool is_freed = state & HeapShadow::kFreed && state & HeapShadow::kLength &&
                        address == access.address && !is_live(of_base);
  const Finding::Kind kind = is_freed ? Finding::kFreedHeapBlock : Finding::kOutsideHeapBlock;
  // Only the first to come measures the block.
  bool is_first = false;
  slot_for(at<Launch>(access.launch)->seen[0], access.site << 16 ^ kind, is_first);
  if (is_first) {
    const uint64_t near = !is_freed && of_base & HeapShadow::kLength ? base : access.address;
    append(access, kind, 0, __builtin_bit_cast(uint64_t, heap.place_of(access.address, near)));
  }
  return has_refused_too_often(access.launch);
}

} // namespace davit::sanitizer
