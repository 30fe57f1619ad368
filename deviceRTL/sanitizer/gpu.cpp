// What davit-link calls in a program built with -fsanitize=offload. Teams, threads and barriers are
// the hardware's by then.
#include "deviceRTL/sanitizer/accesses.h"
#include "deviceRTL/sanitizer/heap.h"
#include "deviceRTL/thread.h"

namespace davit::sanitizer {
namespace {

DAVIT_TEAM_SHARED uint16_t clocks[kMaxTeamSize];
/// The epoch in which a variable of the team was last written. Until then its reads are many, and
/// need no check: a write that races with them is nearly always followed by one more.
DAVIT_TEAM_SHARED uint32_t written_epoch;

[[gnu::always_inline]] uint64_t launch() { return launch_value(LaunchValue::Sanitizer); }

[[gnu::always_inline]] uint32_t team() {
  using namespace hardware;
  return group_id(0) + group_count(0) * (group_id(1) + group_count(1) * group_id(2)) +
         launch_value(LaunchValue::FirstTeam);
}

[[gnu::always_inline]] HeapShadow shadow_of(uint64_t heap, uint64_t bytes) {
  return {heap, heap ? bytes : 0, heap + heap_shadow_offset(bytes)};
}

} // namespace

// These take all that they need as values, so that no driver has a reason to inline them.

extern "C" [[gnu::noinline]] uint32_t __davit_sanitizer_search(uint64_t launch, uint64_t base) {
  return row_at(at<Launch>(launch), base);
}

extern "C" [[gnu::noinline]] bool __davit_sanitizer_examine(uint64_t launch, uint64_t address,
                                                            uint64_t bytes, uint64_t site,
                                                            uint32_t bits, uint32_t team,
                                                            uint32_t thread, uint32_t clock,
                                                            uint32_t hint, uint64_t base) {
  const Access access{launch, address, bytes, site, bits, team, thread, clock};
  const HeapShadow heap = shadow_of(at<Launch>(launch)->heap, at<Launch>(launch)->heap_bytes);
  if (bits & kIsOwn && heap.covers(address) && heap.covers(base))
    return !heap.is_kept() || check_heap(access, heap, base);
  return check_access(access, hint, base) != Verdict::Refused;
}

extern "C" [[gnu::noinline]] void __davit_sanitizer_compare(uint64_t launch, uint64_t key,
                                                            uint64_t bytes, uint64_t site,
                                                            uint32_t bits, uint32_t team,
                                                            uint32_t thread, uint32_t clock) {
  check_race({launch, key, bytes, site, bits, team, thread, clock}, key, 0);
}

extern "C" [[gnu::noinline]] void __davit_sanitizer_mark(uint64_t launch, uint64_t heap,
                                                         uint64_t heap_bytes, uint64_t address,
                                                         uint64_t bytes, HeapUse use) {
  if (Global<Launch> *now = at<Launch>(launch); !now->heap || !now->heap_bytes) {
    now->heap = heap;
    now->heap_bytes = heap_bytes;
  }
  if (const HeapShadow shadow = shadow_of(heap, heap_bytes);
      shadow.is_kept() && shadow.covers(address))
    shadow.mark(address, bytes, use);
}

DAVIT_ENTRY void __davit_sanitizer_note_heap(uint64_t address, uint64_t bytes, HeapUse use) {
  __davit_sanitizer_mark(launch(), launch_value(LaunchValue::Heap),
                         launch_value(LaunchValue::HeapBytes), address, bytes, use);
}

DAVIT_ENTRY void __davit_sanitizer_start(uint32_t is_synchronised) {
  clocks[linear_thread()] = is_synchronised ? kSynchronised : 0;
  if ((team() | linear_thread()) == 0)
    at<Log>(at<Launch>(launch())->log)->has_run = 1;
}

DAVIT_ENTRY void __davit_sanitizer_barrier() {
  clocks[linear_thread()] = reach_barrier(launch(), team(), clocks[linear_thread()]);
}

DAVIT_ENTRY void __davit_sanitizer_synchronise() { clocks[linear_thread()] |= kSynchronised; }

DAVIT_ENTRY void __davit_sanitizer_alone(uint32_t is_alone) {
  clocks[linear_thread()] = (clocks[linear_thread()] & ~kAlone) | (is_alone ? kAlone : 0);
}

/// The row at which to look first for addresses that are computed from `base`.
DAVIT_ENTRY uint32_t __davit_sanitizer_find(uint64_t base) {
  return __davit_sanitizer_search(launch(), base);
}

/// Whether to make the access.
DAVIT_ENTRY bool __davit_sanitizer_access(uint64_t address, uint64_t bytes, uint64_t site,
                                          uint32_t bits, uint32_t hint, uint64_t base) {
  const Global<Launch> *now = at<Launch>(launch());
  const Global<Extent> *extent = at<Extent>(now->extents) + hint;
  if (!(bits & (kWrites | kBaseIsWritten)) && bytes - 1 < 2 * kGranuleBytes &&
      holds(extent, address, bytes)) [[likely]] {
    const Global<uint8_t> *shadow = at<uint8_t>(extent->shadow);
    const uint64_t offset = address - extent->begin;
    if (is_settled(shadow[offset / kGranuleBytes], now->number) &&
        (bytes <= kGranuleBytes ||
         is_settled(shadow[(offset + bytes - 1) / kGranuleBytes], now->number))) [[likely]]
      return true;
  }
  return __davit_sanitizer_examine(launch(), address, bytes, site, bits, team(), linear_thread(),
                                   clocks[linear_thread()], hint, base);
}

/// For a variable of the team, or of the whole launch, which has no shadow.
DAVIT_ENTRY void __davit_sanitizer_variable(uint64_t address, uint64_t bytes, uint64_t site,
                                            uint32_t bits, uint32_t is_of_team) {
  const uint32_t epoch = clocks[linear_thread()] & kLastEpoch;
  if (is_of_team && bits & kWrites)
    written_epoch = epoch;
  if (is_of_team && (written_epoch != epoch || epoch == kLastEpoch))
    return;
  __davit_sanitizer_compare(launch(),
                            is_of_team ? key_in_team(address, team()) : key_on_device(address),
                            bytes, site, bits, team(), linear_thread(), clocks[linear_thread()]);
}

} // namespace davit::sanitizer
