// malloc and new. The heap is a row of 16-byte granules with one bit each, handed out next-fit.
// No thread ever waits for another, so lock-step hardware cannot deadlock; and freed neighbours
// are one gap at once. While the way is clear, a call costs two atomic operations.
// Once a search has failed, requests as large are refused without another, until something is
// freed.
#include "common/abi/heap_abi.h"
#include "deviceRTL/libc/heap_notes.h"
#include "deviceRTL/primitives.h"

namespace davit {
namespace {

/// The granule before the address that the program gets.
struct BlockHeader {
  uint64_t first;
  uint64_t count;
};

constexpr uint64_t kGranuleBytes = sizeof(BlockHeader);
constexpr uint64_t kWordBits = 64;
constexpr uint64_t kRefusedCount = UINT32_MAX;

/// A view of LaunchValue::Heap: the cursor, the refusal, the bitmap, the granules, the index.
class Heap {
public:
  Heap()
      : cursor_(launch_pointer<uint64_t>(LaunchValue::Heap)), refusal_(cursor_ + 1),
        bitmap_(cursor_ + 2) {
    constexpr uint64_t kPairBytes = 2 * (sizeof(uint64_t) + kWordBits * kGranuleBytes);
    const uint64_t bytes = launch_value(LaunchValue::HeapBytes);
    const uint64_t words = bytes < kGranuleBytes ? 0 : (bytes - kGranuleBytes) / kPairBytes * 2;
    granules_ = reinterpret_cast<BlockHeader *>(bitmap_ + words);
    size_ = words * kWordBits;
    full_words_ = cursor_ + heap_index_offset(bytes) / sizeof(uint64_t);
  }

  void *allocate(uint64_t bytes, uint64_t alignment) {
    if (bytes > size_ * kGranuleBytes || alignment > size_ * kGranuleBytes)
      return nullptr;
    // The alignment's worth of granules holds the header too.
    const uint64_t count = (bytes + alignment + kGranuleBytes - 1) / kGranuleBytes;
    if (is_refused(__atomic_load_n(refusal_, __ATOMIC_RELAXED), count))
      return nullptr;
    uint64_t watch = 0;
    while (true) {
      // Threads that arrive together start at different places.
      const uint64_t ticket = __atomic_fetch_add(cursor_, count, __ATOMIC_RELAXED);
      const uint64_t start = ticket % size_;
      const uint64_t first = find_gap(start, count);
      if (first == size_) {
        if (watch != 0) {
          note_refusal(watch, count);
          return nullptr;
        }
        watch = start_watching(ticket);
        continue;
      }
      if (first != start)
        __atomic_fetch_max(cursor_, ticket - start + (first < start ? size_ : 0) + first + count,
                           __ATOMIC_RELAXED);
      if (!claim(first, first + count))
        continue;
      BlockHeader *block = granules_ + first + 1;
      block += (-reinterpret_cast<uintptr_t>(block) & (alignment - 1)) / kGranuleBytes;
      block[-1] = {first, count};
      note_heap(granules_ + first, count * kGranuleBytes, HeapUse::Gap);
      note_heap(block, bytes, HeapUse::Block);
      return block;
    }
  }

  /// False if `block` is not one that is in use.
  bool release(BlockHeader *block) {
    const uint64_t index = block - granules_;
    if (index - 1 >= size_)
      return false;
    const auto [first, count] = block[-1];
    if (first >= index || count > size_ - first || first + count < index)
      return false;
    block[-1].count = 0;
    note_heap(granules_ + first, count * kGranuleBytes, HeapUse::Freed);
    clear(first, first + count);
    announce_gap(first, first + count);
    return true;
  }

  static uint64_t usable_bytes(const BlockHeader *block) {
    return (Heap().granules_ + block[-1].first + block[-1].count - block) * kGranuleBytes;
  }

private:
  static bool is_refused(uint64_t refusal, uint64_t count) {
    return (refusal & kRefusedCount) != 0 && count >= (refusal & kRefusedCount);
  }

  /// A failed search proves nothing if a block was freed behind it. So it is made again, after
  /// this.
  uint64_t start_watching(uint64_t ticket) {
    const uint64_t fresh = (ticket << 1 | 1) * (kRefusedCount + 1);
    uint64_t refusal = 0;
    const bool is_first = __atomic_compare_exchange_n(refusal_, &refusal, fresh, false,
                                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    hardware::device_fence();
    return is_first ? fresh : refusal & ~kRefusedCount;
  }

  void note_refusal(uint64_t watch, uint64_t count) {
    uint64_t refusal = __atomic_load_n(refusal_, __ATOMIC_RELAXED);
    if (count <= kRefusedCount && (refusal & ~kRefusedCount) == watch &&
        !is_refused(refusal, count))
      __atomic_compare_exchange_n(refusal_, &refusal, watch | count, false, __ATOMIC_RELAXED,
                                  __ATOMIC_RELAXED);
  }

  static uint64_t next_word(uint64_t granule) { return (granule | (kWordBits - 1)) + 1; }

  /// The bits of [from, end) that lie in the word of `from`.
  static uint64_t mask(uint64_t from, uint64_t end) {
    const uint64_t upward = ~uint64_t{0} << from % kWordBits;
    return end >= next_word(from) ? upward : upward & ~(~uint64_t{0} << end % kWordBits);
  }

  uint64_t *index_word(uint64_t granule) const {
    return &full_words_[granule / kWordBits / kWordBits];
  }
  static uint64_t index_bit(uint64_t granule) {
    return uint64_t{1} << granule / kWordBits % kWordBits;
  }

  /// Skips as many as one word of the index knows of.
  uint64_t past_full_words(uint64_t granule) const {
    if (granule % kWordBits != 0)
      return granule;
    const uint64_t full =
        __atomic_load_n(index_word(granule), __ATOMIC_RELAXED) >> granule / kWordBits % kWordBits;
    return granule + kWordBits * (~full ? __builtin_ctzl(~full) : kWordBits);
  }

  /// A block in the word may be freed meanwhile, by a thread that does not see this yet.
  void mark_full(uint64_t granule) {
    __atomic_fetch_or(index_word(granule), index_bit(granule), __ATOMIC_RELAXED);
    hardware::device_fence();
    if (~__atomic_load_n(&bitmap_[granule / kWordBits], __ATOMIC_RELAXED) != 0)
      announce_gap(granule, granule + 1);
  }

  void announce_gap(uint64_t first, uint64_t end) {
    hardware::device_fence();
    for (uint64_t at = first; at < end; at = next_word(at))
      if (__atomic_load_n(index_word(at), __ATOMIC_RELAXED) & index_bit(at)) {
        __atomic_fetch_and(index_word(at), ~index_bit(at), __ATOMIC_RELAXED);
        hardware::device_fence();
      }
    if (__atomic_load_n(refusal_, __ATOMIC_RELAXED) != 0)
      __atomic_store_n(refusal_, 0, __ATOMIC_RELAXED);
  }

  /// The first run of `count` free granules from `start` on, once round; size_ if there is none.
  uint64_t find_gap(uint64_t start, uint64_t count) const {
    bool wrapped = false;
    uint64_t first = start, checked = start;
    while (true) {
      if (first + count > size_ || (wrapped && first >= start)) {
        if (wrapped)
          return size_;
        wrapped = true;
        first = checked = 0;
      } else if (checked >= first + count) {
        return first;
      } else {
        const uint64_t used = __atomic_load_n(&bitmap_[checked / kWordBits], __ATOMIC_RELAXED) &
                              mask(checked, first + count);
        checked = next_word(checked);
        if (used)
          first = checked = past_full_words(checked - __builtin_clzl(used));
      }
    }
  }

  /// Takes all of [first, end), or nothing.
  bool claim(uint64_t first, uint64_t end) {
    for (uint64_t at = first; at < end; at = next_word(at)) {
      uint64_t *word = &bitmap_[at / kWordBits];
      const uint64_t wanted = mask(at, end);
      const uint64_t before = __atomic_fetch_or(word, wanted, __ATOMIC_RELAXED);
      if (before & wanted) {
        __atomic_fetch_and(word, before | ~wanted, __ATOMIC_RELAXED);
        clear(first, at);
        announce_gap(first, at + 1);
        return false;
      }
      if (~(before | wanted) == 0)
        mark_full(at);
    }
    hardware::device_fence();
    return true;
  }

  void clear(uint64_t first, uint64_t end) {
    hardware::device_fence();
    for (uint64_t at = first; at < end; at = next_word(at))
      __atomic_fetch_and(&bitmap_[at / kWordBits], ~mask(at, end), __ATOMIC_RELAXED);
  }

  uint64_t *cursor_; ///< Counts granules and never goes back; taken modulo size_.
  /// Zero since the last `announce_gap`, unless a search has failed. Its high half then tells this
  /// time from others, and its low half is the least count for which there is no gap, or 0.
  uint64_t *refusal_;
  uint64_t *bitmap_;
  BlockHeader *granules_;
  uint64_t
      *full_words_; ///< The index: a bit for each word of the bitmap, set only if that is full.
  uint64_t size_;
};

} // namespace
} // namespace davit

extern "C" {

[[gnu::noinline]] void *aligned_alloc(size_t alignment, size_t bytes) {
  if (alignment & (alignment - 1))
    return nullptr;
  return davit::Heap().allocate(bytes, alignment < davit::kGranuleBytes ? davit::kGranuleBytes
                                                                        : alignment);
}

[[gnu::noinline]] void free(void *block) {
  if (block && !davit::Heap().release(static_cast<davit::BlockHeader *>(block)))
    davit::fail("free was given a pointer that is not from malloc, or was freed before");
}

void *malloc(size_t bytes) { return aligned_alloc(davit::kGranuleBytes, bytes); }

int posix_memalign(void **block, size_t alignment, size_t bytes) {
  constexpr int kNoMemory = 12, kInvalid = 22; // Linux's ENOMEM and EINVAL
  if (alignment < sizeof(void *) || alignment & (alignment - 1))
    return kInvalid;
  *block = aligned_alloc(alignment, bytes);
  return *block ? 0 : kNoMemory;
}

void *calloc(size_t count, size_t size) {
  size_t bytes = 0;
  void *block = __builtin_mul_overflow(count, size, &bytes) ? nullptr : malloc(bytes);
  return block ? __builtin_memset(block, 0, bytes) : nullptr;
}

void *realloc(void *block, size_t bytes) {
  if (!block)
    return malloc(bytes);
  const size_t usable = davit::Heap::usable_bytes(static_cast<davit::BlockHeader *>(block));
  if (bytes <= usable) {
    davit::note_heap(block, usable, davit::HeapUse::Gap);
    davit::note_heap(block, bytes, davit::HeapUse::Block);
    return block;
  }
  void *larger = malloc(bytes);
  if (larger) {
    __builtin_memcpy(larger, block, usable);
    free(block);
  }
  return larger;
}
}

namespace std {
enum class align_val_t : size_t {}; // NOLINT(bugprone-std-namespace-modification)
struct nothrow_t {};                // NOLINT(bugprone-std-namespace-modification)
extern const nothrow_t nothrow{};   // NOLINT(bugprone-std-namespace-modification)
} // namespace std

static void *or_stop(void *block) {
  if (block)
    return block;
  davit::fail("new found no room on the device's heap; raise LIBOMPTARGET_HEAP_SIZE");
  __davit_stop_thread();
}

// clang-format off
#define DAVIT_ALLOCATION_OPERATORS(new_, delete_)                                                  \
  void *operator new_(size_t bytes) { return or_stop(malloc(bytes)); }                             \
  void *operator new_(size_t bytes, const std::nothrow_t &) noexcept { return malloc(bytes); }     \
  void *operator new_(size_t bytes, std::align_val_t alignment) {                                  \
    return or_stop(aligned_alloc(static_cast<size_t>(alignment), bytes));                          \
  }                                                                                                \
  void *operator new_(size_t bytes, std::align_val_t alignment, const std::nothrow_t &) noexcept { \
    return aligned_alloc(static_cast<size_t>(alignment), bytes);                                   \
  }                                                                                                \
  void operator delete_(void *block) noexcept { free(block); }                                     \
  void operator delete_(void *block, const std::nothrow_t &) noexcept { free(block); }             \
  void operator delete_(void *block, size_t) noexcept { free(block); }                             \
  void operator delete_(void *block, std::align_val_t) noexcept { free(block); }                   \
  void operator delete_(void *block, std::align_val_t, const std::nothrow_t &) noexcept {          \
    free(block);                                                                                   \
  }                                                                                                \
  void operator delete_(void *block, size_t, std::align_val_t) noexcept { free(block); }
// clang-format on
DAVIT_ALLOCATION_OPERATORS(new, delete)
DAVIT_ALLOCATION_OPERATORS(new[], delete[])
