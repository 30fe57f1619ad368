// Finds two accesses of one launch that nothing orders. A table remembers one recent access for
// each granule. It may forget one, but never takes one granule or thread for another.
#pragma once

#include "deviceRTL/sanitizer/memory.h"

namespace davit::sanitizer {

/// The fields of a word of the table, lowest first.
struct Trace {
  enum Kind : uint8_t { kRead, kSeveralReads, kWrite, kConstantWrite, kUpdate };
  static constexpr uint32_t kThreadShift = 8, kTeamShift = 18, kBytesShift = 28, kKindShift = 32,
                            kIdentityShift = 35;

  uint64_t word;

  uint32_t epoch() const { return word & kLastEpoch; }
  uint32_t thread() const { return word >> kThreadShift & 1023; }
  uint32_t team() const { return word >> kTeamShift & 1023; }
  uint32_t bytes() const { return word >> kBytesShift & 15; }
  uint32_t kind() const { return word >> kKindShift & 7; }
  /// The launch, and what the slot's number does not tell of the address.
  uint64_t identity() const { return word >> kIdentityShift; }
  bool reads() const { return kind() <= kSeveralReads; }
};

/// Every team has its own group memory at the same addresses.
[[gnu::always_inline]] inline uint64_t key_in_team(uint64_t address, uint32_t team) {
  return uint64_t{1} << 47 | uint64_t{team} % (1 << 28) << 18 | address % (1 << 18);
}

[[gnu::always_inline]] inline uint64_t key_on_device(uint64_t address) {
  return address % (uint64_t{1} << 47);
}

/// The bytes of its first granule that an access touches.
[[gnu::always_inline]] inline uint32_t byte_mask(uint64_t offset, uint64_t bytes) {
  return (bytes < kGranuleBytes ? (1U << bytes) - 1 : 15U) << offset % kGranuleBytes & 15;
}

inline Global<uint32_t> *synchronised_word(uint64_t launch, uint32_t team) {
  return &at<Launch>(launch)->synchronised_teams[team % Launch::kTeamSlots];
}

/// The clock after a barrier, which passes on to the whole team what one thread has waited for.
[[gnu::always_inline]] inline uint32_t reach_barrier(uint64_t launch, uint32_t team,
                                                     uint32_t clock) {
  if (clock & kSynchronised)
    __scoped_atomic_fetch_max(synchronised_word(launch, team),
                              kLastEpoch + 1 - (clock & kLastEpoch), __ATOMIC_RELAXED,
                              __MEMORY_SCOPE_DEVICE);
  return (clock & kLastEpoch) == kLastEpoch ? clock : clock + 1;
}

/// Whether the thread has passed a barrier to which a teammate came synchronised.
[[gnu::always_inline]] inline bool is_team_synchronised(const Access &access) {
  const uint32_t before_barrier =
      kLastEpoch + 1 - load(synchronised_word(access.launch, access.team));
  return before_barrier < (access.clock & kLastEpoch) || before_barrier == kLastEpoch;
}

/// Tells the accesses that share a word of the table of sites apart, but for their threads.
[[gnu::always_inline]] inline uint32_t site_check(Trace trace, uint64_t index) {
  const uint64_t kind = trace.reads() ? uint32_t{Trace::kRead} : trace.kind();
  return (((trace.identity() << kRaceSlotBits | index) << 3 | kind) + 1) * 0x9e37'79b9'7f4a'7c15 >>
         32;
}

[[gnu::always_inline]] inline void check_race(const Access &access, uint64_t key, uint32_t extent) {
  if (access.bits & kCannotRace || access.clock & (kAlone | kSynchronised))
    return;
  const uint64_t kind = !(access.bits & kWrites)        ? Trace::kRead
                        : access.bits & kAtomic         ? Trace::kUpdate
                        : access.bits & kStoresConstant ? Trace::kConstantWrite
                                                        : Trace::kWrite;
  const Global<Launch> *launch = at<Launch>(access.launch);
  const uint64_t tag = key / kGranuleBytes >> kRaceSlotBits;
  const uint64_t index = (key / kGranuleBytes + tag * 0x9e3'7790) % (1 << kRaceSlotBits);
  volatile Global<uint64_t> *slot = at<uint64_t>(launch->races) + index;
  volatile Global<uint64_t> *site =
      at<uint64_t>(launch->races) + (1 << kRaceSlotBits) + index % kRaceSites;
  const Trace old{*slot};
  const Trace now{(tag * kLaunchesPerClearing + launch->number % kLaunchesPerClearing)
                      << Trace::kIdentityShift |
                  kind << Trace::kKindShift | byte_mask(key, access.bytes) << Trace::kBytesShift |
                  access.team % 1024 << Trace::kTeamShift |
                  access.thread % 1024 << Trace::kThreadShift | (access.clock & kLastEpoch)};
  const auto remember = [&]() __attribute__((always_inline)) {
    // For arrays this store would cost too much.
    if (extent == 0)
      *site = access.site << 32 | site_check(now, index);
    *slot = now.word;
  };
  if (old.identity() != now.identity() || !(old.bytes() & now.bytes()))
    return remember();
  const bool is_teammate = old.team() == now.team();
  const bool is_since_barrier = is_teammate && old.epoch() == now.epoch();
  const bool is_unordered =
      !is_teammate || (is_since_barrier && now.epoch() != kLastEpoch &&
                       (old.thread() != now.thread() || old.kind() == Trace::kSeveralReads));
  if (!is_unordered) {
    if (old.word != now.word && !(is_since_barrier && now.reads()))
      remember();
  } else if (old.reads() && now.reads()) {
    if (old.kind() == Trace::kRead && old.bytes() == now.bytes())
      *slot = old.word | uint64_t{Trace::kSeveralReads} << Trace::kKindShift;
  } else if ((old.kind() != kind || kind == Trace::kWrite) && !is_team_synchronised(access)) {
    const bool knows_other = old.thread() != now.thread() || !is_teammate;
    const uint64_t known = *site;
    const OtherAccess other{static_cast<uint16_t>(old.thread()), is_teammate && knows_other,
                            extent == 0 && static_cast<uint32_t>(known) == site_check(old, index),
                            static_cast<int32_t>((known >> 32) - access.site)};
    log(access, Finding::kRace, extent, __builtin_bit_cast(uint64_t, other));
  }
}

} // namespace davit::sanitizer
