#include "libomptarget/sanitizer/host_shadow.h"

#include "common/abi/heap_abi.h"
#include "libomptarget/support/source_text.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <sys/mman.h>

namespace davit::sanitizer::host_shadow {
namespace {

constexpr uint64_t kAddresses = uint64_t{1} << kHostAddressBits;
constexpr uint64_t kSiteStride = 64;
constexpr uint64_t kPageStride = 4096;

constinit uint8_t *flags = nullptr;
constinit const char **last_writes = nullptr;
constinit uint8_t *written_pages = nullptr;
constinit uint8_t *heap = nullptr;
constinit std::atomic<bool> is_written = false;

template <class T> Status reserve(T *&array, uint64_t stride) {
  // An access may begin at the last address.
  const uint64_t bytes = (kAddresses / stride + kPageStride) * sizeof(T);
  void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED)
    return failure("-fsanitize=offload cannot reserve 64 TiB of address space (%s); run with "
                   "`ulimit -v unlimited`, and vm.overcommit_memory other than 2",
                   std::strerror(errno));
  madvise(memory, bytes, MADV_DONTDUMP);
  array = static_cast<T *>(memory);
  return {};
}

template <class T> std::span<T> part(T *array, uint64_t stride, uintptr_t begin, uint64_t bytes) {
  begin %= kAddresses;
  const uint64_t end = begin + std::min(bytes, kAddresses - begin);
  return {array + begin / stride, bytes ? (end - 1) / stride - begin / stride + 1 : 0};
}

} // namespace

Result<uint8_t *> start() {
  DAVIT_TRY(reserve(flags, kGranuleBytes));
  DAVIT_TRY(reserve(last_writes, kSiteStride));
  DAVIT_TRY(reserve(written_pages, kPageStride));
  DAVIT_TRY(reserve(heap, kHeapShadowScale));
  std::memset(heap, 1, kHeapShadowHeaderBytes);
  return flags;
}

const uint8_t *of_heap() { return heap; }
void give_up_heap() { std::memset(heap, 0, kHeapShadowHeaderBytes); }

std::span<uint8_t> of(uintptr_t begin, uint64_t bytes) {
  return part(flags, kGranuleBytes, begin, bytes);
}

void note_write(uintptr_t begin, uint64_t bytes, HostSite &site) {
  const char *text = std::atomic_ref(site.lasting_text).load(std::memory_order_relaxed);
  if (!text)
    std::atomic_ref(site.lasting_text).store(text = interned(site.text), std::memory_order_relaxed);
  uintptr_t granule = begin % kAddresses - begin % kGranuleBytes;
  const uintptr_t end = begin % kAddresses + bytes;
  for (uint8_t &state : of(begin, bytes)) {
    if (state & kCallOnWrite) {
      const uint8_t written = bytes_within(granule, begin % kAddresses, end);
      if (const uint8_t still_bad = bad_bytes(state) & ~written)
        state = (state & kWatched) | bad(still_bad, reason_of(state));
      else if (!(state & kWatched))
        state = 0;
      else
        state = written == 15 ? kWroteWhole : kWrotePart | kWatched;
      last_writes[granule / kSiteStride] = text;
      if (!written_pages[granule / kPageStride])
        written_pages[granule / kPageStride] = 1;
    }
    granule += kGranuleBytes;
  }
  if (!is_written.load(std::memory_order_relaxed))
    is_written = true;
}

const char *last_write_at(uintptr_t address) {
  return last_writes[address % kAddresses / kSiteStride];
}

bool has_writes() { return is_written; }
bool take_writes() { return is_written.exchange(false); }

bool may_have_writes(uintptr_t begin, uint64_t bytes) {
  const std::span<uint8_t> pages = part(written_pages, kPageStride, begin, bytes);
  return std::memchr(pages.data(), 1, pages.size());
}

void forget_writes(uintptr_t begin, uint64_t bytes) {
  if (may_have_writes(begin, bytes))
    std::ranges::fill(part(written_pages, kPageStride, begin, bytes), 0);
}

} // namespace davit::sanitizer::host_shadow
