// A block is marked only while no other code can have its memory. So it is allocated with a gap
// after it, and is kept for a while once it is freed.
#include "deviceRTL/sanitizer/host_heap.h"

#include <pthread.h>

extern "C" uintptr_t omp_get_default_allocator();

namespace davit::sanitizer {
namespace {

constexpr uint64_t kGapBytes = 32;

/// Its header is 0 until the image's first kernel.
constinit HeapShadow heap{.bytes = uint64_t{1} << kHostAddressBits};
constinit bool is_in_kernel = false;
/// Code without the checks may have freed a block.
constinit bool has_lent = false;

bool is_kept() { return heap.header && heap.is_kept(); }

bool starts_block(uint64_t address) {
  return address % kHeapShadowScale == 0 && heap.state_at(address) & HeapShadow::kFirst;
}

void unmark(uint64_t address, uint64_t bytes) {
  __builtin_memset(const_cast<uint8_t *>(&heap.cell(address)), HeapShadow::kUnmarked,
                   (bytes + kGapBytes) / kHeapShadowScale);
}

class Quarantine {
public:
  void add(const Release &release, uint64_t bytes) {
    pthread_mutex_lock(&mutex_);
    if (next_ - oldest_ == kMostBlocks)
      free_oldest();
    blocks_[next_++ % kMostBlocks] = {release, bytes};
    for (bytes_ += bytes; bytes_ > kMostBytes;)
      free_oldest();
    pthread_mutex_unlock(&mutex_);
  }

  void empty() {
    pthread_mutex_lock(&mutex_);
    while (oldest_ != next_)
      free_oldest();
    pthread_mutex_unlock(&mutex_);
  }

private:
  static constexpr uint64_t kMostBlocks = 1024, kMostBytes = 16 << 20;

  void free_oldest() {
    const auto &[release, bytes] = blocks_[oldest_++ % kMostBlocks];
    bytes_ -= bytes;
    unmark(reinterpret_cast<uintptr_t>(release.block), bytes);
    release.deallocate(release.block, release.argument);
  }

  struct {
    Release release;
    uint64_t bytes;
  } blocks_[kMostBlocks] = {};
  uint64_t oldest_ = 0, next_ = 0, bytes_ = 0;
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

constinit Quarantine freed;
/// libomp's blocks go with the thread that allocated them, so they are kept only during a kernel.
constinit Quarantine freed_of_libomp;

} // namespace

void start_host_heap(const Launch &launch) {
  heap.header = launch.host_heap_shadow;
  is_in_kernel = true;
  if (has_lent && heap.header)
    heap.is_kept() = 0;
}

void finish_host_heap() {
  freed_of_libomp.empty();
  is_in_kernel = false;
}

bool check_host_heap(const Access &access, uint64_t base) {
  return !is_kept() ||
         (heap.state_at(access.address) == HeapShadow::kUnmarked && !starts_block(base)) ||
         check_heap(access, heap, base);
}

bool release_later(const Release &release, bool is_of_libomp, const Access &access) {
  if (!is_kept() || !starts_block(access.address))
    return false;
  if (heap.state_at(access.address) & HeapShadow::kFreed) {
    if (is_in_kernel)
      check_heap(access, heap, access.address);
    return true;
  }
  const uint64_t bytes = heap.size_of_block(access.address, UINT64_MAX);
  if (!is_in_kernel) {
    unmark(access.address, bytes);
    return false;
  }
  heap.mark(access.address, bytes, HeapUse::Freed);
  (is_of_libomp ? freed_of_libomp : freed).add(release, bytes);
  return true;
}

extern "C" {

/// How many more bytes to ask for; 0 if the block is not to be checked. `allocator` is OpenMP's.
uint64_t __davit_sanitizer_gap(uint64_t bytes, uintptr_t allocator) {
  // Another allocator may have a limit, which the gap would count against.
  constexpr uintptr_t kLastPredefined = 8;
  const bool is_plain = (allocator ? allocator : omp_get_default_allocator()) <= kLastPredefined;
  return is_in_kernel && is_kept() && is_plain && bytes - 1 < heap.bytes ? kGapBytes : 0;
}

void __davit_sanitizer_allocated(uint64_t address, uint64_t bytes, uint64_t gap) {
  if (!address || address % kHeapShadowScale || !gap)
    return;
  heap.mark(address + bytes - bytes % kHeapShadowScale, gap, HeapUse::Gap);
  heap.mark(address, bytes, HeapUse::Block);
}

/// Before realloc.
void __davit_sanitizer_forget(uint64_t address) {
  if (is_kept() && starts_block(address) && !(heap.state_at(address) & HeapShadow::kFreed))
    unmark(address, heap.size_of_block(address, UINT64_MAX));
}

void __davit_sanitizer_lend() {
  __atomic_store_n(&has_lent, true, __ATOMIC_RELAXED);
  if (is_kept())
    heap.is_kept() = 0;
}
}

} // namespace davit::sanitizer
