// Claims places in the Output buffer, for the C library and for Fortran's.
#pragma once

#include "common/abi/output_abi.h"
#include "deviceRTL/primitives.h"

namespace davit {

inline constexpr uint64_t kNoOffset = UINT64_MAX;

#ifdef __SPIRV__
// Some drivers have neither fences nor 64-bit atomics. So only the low half of each counter is
// used, and a kernel's output ends at 2 GiB.
inline uint32_t *low_half(uint64_t &counter) { return reinterpret_cast<uint32_t *>(&counter); }

/// Gives the offset, or one beyond all room.
inline uint64_t add_bytes(OutputHeader &header, uint64_t bytes) {
  uint32_t *count = low_half(header.record_bytes);
  return (__atomic_load_n(count, __ATOMIC_RELAXED) | bytes) > INT32_MAX
             ? kNoOffset
             : __atomic_fetch_add(count, bytes, __ATOMIC_RELAXED);
}

inline uint64_t taken_from(OverflowRing &ring) {
  return hardware::load_in_order(low_half(ring.taken));
}
inline void see_what_was_taken() {}

/// Shows the host a record in the ring.
inline void publish(PrintRecord *record, uint64_t bytes) {
  hardware::store_in_order(&record->bytes, bytes);
}
#else
inline uint64_t add_bytes(OutputHeader &header, uint64_t bytes) {
  return __atomic_fetch_add(&header.record_bytes, bytes, __ATOMIC_RELAXED);
}

inline uint64_t taken_from(OverflowRing &ring) {
  return __atomic_load_n(&ring.taken, __ATOMIC_RELAXED);
}
inline void see_what_was_taken() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

inline void publish(PrintRecord *record, uint64_t bytes) {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
  __atomic_store_n(&record->bytes, static_cast<uint32_t>(bytes), __ATOMIC_RELAXED);
}
#endif

/// Waits until the ring is free up to `end`. False if the host does not get on, or a thread failed.
inline bool wait_for_room(const OutputHeader &header, OverflowRing &ring, uint64_t end) {
  constexpr uint32_t kPatience = 1U << 30;
  auto *abandoned = reinterpret_cast<uint32_t *>(&ring.abandoned);
  uint64_t seen = 0;
  for (uint32_t tries = 0; tries < kPatience; ++tries) {
    const uint64_t taken = taken_from(ring);
    if (end <= taken + OverflowRing::kBytes) {
      see_what_was_taken();
      return true;
    }
    if (__atomic_load_n(abandoned, __ATOMIC_RELAXED) ||
        __atomic_load_n(reinterpret_cast<const uint32_t *>(&header.failure), __ATOMIC_RELAXED))
      break;
    tries = taken == seen ? tries : 0;
    seen = taken;
    hardware::pause();
  }
  __atomic_store_n(abandoned, 1, __ATOMIC_RELAXED);
  return false;
}

struct Claim {
  PrintRecord *record = nullptr; ///< Null if there is no room.
  bool is_in_ring = false;
  uint64_t offset = 0; ///< No other record of the kernel has the same.
};

inline Claim claim(OutputHeader &header, uint64_t bytes) {
  char *records = reinterpret_cast<char *>(&header) + kFirstRecordOffset;
  auto *ring = launch_pointer<OverflowRing>(LaunchValue::OutputOverflow);
  while (true) {
    const uint64_t offset = add_bytes(header, bytes);
    if (offset == kNoOffset)
      return {};
    if (offset + bytes <= kRecordCapacity)
      return {reinterpret_cast<PrintRecord *>(records + offset), false, offset};
    const bool straddles = offset < kRecordCapacity;
    if (straddles)
      reinterpret_cast<PrintRecord *>(records + offset)->bytes = 0;

    const uint64_t position = straddles ? 0 : offset - kRecordCapacity;
    const bool is_too_large = bytes > OverflowRing::kLargest;
    const bool skips = straddles || is_too_large;
    if (!ring || !wait_for_room(header, *ring, position + (skips ? sizeof(PrintRecord) : bytes)))
      return {};
    auto *record = reinterpret_cast<PrintRecord *>(ring->records + position % OverflowRing::kBytes);
    if (!skips)
      return {record, true, offset};
    record->stream = OutputStream::None;
    publish(record, offset + bytes - kRecordCapacity - position);
    if (is_too_large)
      return {};
  }
}

/// Once all else of the record is written.
inline void complete(const Claim &place, uint64_t bytes) {
  if (place.is_in_ring)
    publish(place.record, bytes);
  else
    place.record->bytes = static_cast<uint32_t>(bytes);
}

/// Null unless this is the kernel's first failure.
inline FailureReport *claim_failure(DeviceFailure kind) {
  auto *header = launch_pointer<OutputHeader>(LaunchValue::Output);
  uint32_t none = 0;
  return __atomic_compare_exchange_n(reinterpret_cast<uint32_t *>(&header->failure), &none,
                                     static_cast<uint32_t>(kind), false, __ATOMIC_RELAXED,
                                     __ATOMIC_RELAXED)
             ? reinterpret_cast<FailureReport *>(header + 1)
             : nullptr;
}

/// Fills a text of a FailureReport. `from` may be null, and need not end within `limit`.
inline void copy_text(char *to, const char *from, uint64_t limit = FailureReport::kTextBytes) {
  uint32_t length = 0;
  for (; from && length < limit && from[length] && length + 1 < FailureReport::kTextBytes; ++length)
    to[length] = from[length];
  to[length] = '\0';
}

} // namespace davit
