// Checks one access against the device's table of extents, and keeps their shadow.
#pragma once

#include "deviceRTL/sanitizer/races.h"

namespace davit::sanitizer {

/// The row of the last extent that begins at or before the address.
[[gnu::always_inline]] inline uint32_t row_at(const Global<Launch> *launch, uint64_t address) {
  const Global<Extent> *extents = at<Extent>(launch->extents);
  uint32_t row = 0;
#pragma nounroll
  for (uint32_t left = launch->extent_count; left > 1; left -= left / 2)
    row += extents[row + left / 2].begin <= address ? left / 2 : 0;
  return row;
}

[[gnu::always_inline]] inline bool holds(const Global<Extent> *extent, uint64_t address,
                                         uint64_t bytes) {
  const uint64_t offset = address - extent->begin;
  return offset < extent->usable_bytes && bytes <= extent->usable_bytes - offset;
}

[[gnu::always_inline]] inline uint8_t written_in(uint32_t launch_number) {
  return launch_number << 4 | kWritten;
}

/// Whether a read of such a granule needs nothing more.
[[gnu::always_inline]] inline bool is_settled(uint8_t shadow, uint32_t launch_number) {
  return shadow & (kCopied | kWritten) && (shadow & ~kReadSince) != written_in(launch_number);
}

/// Gives whether to make the access after all.
inline bool refuse(const Access &access, Finding::Kind kind, uint32_t row, uint64_t base) {
  log(access, kind, row, base);
  return has_refused_too_often(access.launch);
}

/// For an access that is not within a live extent. Gives the row whose bounds it breaks, or -1.
[[gnu::always_inline]] inline int32_t row_overrun(const Access &access, uint32_t row,
                                                  uint64_t base) {
  const Global<Launch> *launch = at<Launch>(access.launch);
  const Global<Extent> *extents = at<Extent>(launch->extents);
  const uint32_t base_row = row_at(launch, base);
  const Global<Extent> *of_base = &extents[base_row];
  if (of_base->flags & Extent::kHostPointer
          ? base == of_base->begin
          : base - of_base->begin < of_base->bytes && !(of_base->flags & Extent::kOpenEnded))
    return static_cast<int32_t>(base_row);
  const Global<Extent> *before = &extents[row];
  if (access.address - before->begin <
          before->bytes + (before->flags & Extent::kGuarded ? kGuardBytes : 0) &&
      !(before->flags & Extent::kOpenEnded))
    return static_cast<int32_t>(row);
  if (row + 1 < launch->extent_count && before[1].flags & Extent::kGuarded &&
      before[1].begin - access.address <= kGuardBytes)
    return static_cast<int32_t>(row + 1);
  constexpr uint64_t kNullBytes = 1 << 16;
  return base == 0 && access.address < kNullBytes ? 0 : -1;
}

/// False if the value is rubbish.
[[gnu::always_inline]] inline bool check_read(const Access &access, const Global<Extent> *extent,
                                              uint32_t row) {
  const uint64_t offset = access.address - extent->begin;
  const uint64_t end = offset + access.bytes;
  const uint8_t written = written_in(at<Launch>(access.launch)->number);
  bool has_value = access.bits & kOnlyCopies;
  bool is_stale = false;
#pragma nounroll
  for (uint64_t from = offset; from < end; from += kGranuleBytes - from % kGranuleBytes) {
    Global<uint8_t> *shadow = at<uint8_t>(extent->shadow) + from / kGranuleBytes;
    const uint8_t state = *shadow;
    if (state == written)
      *shadow = written | kReadSince;
    is_stale |= state & kStale && state >> 4 & byte_mask(from, end - from);
    has_value |= state != kUnwritten;
  }
  if (is_stale)
    log(access, Finding::kStaleRead, row);
  // Of a library's bytes, one alone may well equal the poison.
  const uint64_t first = offset - offset % kGranuleBytes;
  const uint64_t last = end + -end % kGranuleBytes;
#pragma nounroll
  for (uint64_t byte = first; !has_value && byte < last && byte < extent->bytes; ++byte)
    has_value = at<uint8_t>(extent->begin)[byte] != kPoisonByte;
  return has_value || refuse(access, Finding::kUnwrittenRead, row, 0);
}

[[gnu::always_inline]] inline void note_write(const Access &access, const Global<Extent> *extent,
                                              uint32_t row) {
  const uint32_t number = at<Launch>(access.launch)->number;
  const uint64_t offset = access.address - extent->begin;
  const uint64_t last = (offset + access.bytes - 1) / kGranuleBytes;
#pragma nounroll
  for (uint64_t granule = offset / kGranuleBytes; granule <= last; ++granule)
    at<uint8_t>(extent->shadow)[granule] =
        written_in(number) | (access.bits & kValueIsUsed ? kReadSince : 0);
  Global<uint32_t> *last_launch = at<uint32_t>(extent->shadow) - 1;
  if (*last_launch != number && __scoped_atomic_exchange_n(last_launch, number, __ATOMIC_RELAXED,
                                                           __MEMORY_SCOPE_DEVICE) != number)
    log(access, Finding::kFirstWrite, row);
}

enum class Verdict : uint8_t { Refused, Checked, Unknown };

/// `hint` is a row that may hold the address. `base` is the pointer that it was computed from.
[[gnu::always_inline]] inline Verdict check_access(const Access &access, uint32_t &hint,
                                                   uint64_t base) {
  if (access.bytes == 0)
    return Verdict::Checked;
  const Global<Launch> *launch = at<Launch>(access.launch);
  const Global<Extent> *extents = at<Extent>(launch->extents);
  const uint32_t row =
      holds(&extents[hint], access.address, access.bytes) ? hint : row_at(launch, access.address);
  const Global<Extent> *extent = &extents[row];
  if (!holds(extent, access.address, access.bytes)) [[unlikely]] {
    const int32_t overrun = row_overrun(access, row, base);
    if (overrun < 0) {
      log(access, Finding::kUnknownAddress, 0, base);
      return Verdict::Unknown;
    }
    const uint32_t flags = extents[overrun].flags;
    const Finding::Kind kind = flags & Extent::kHostPointer ? Finding::kHostPointerUse
                               : flags & Extent::kEnded     ? Finding::kUseAfterEnd
                                                            : Finding::kOutOfBounds;
    return refuse(access, kind, overrun, base) ? Verdict::Checked : Verdict::Refused;
  }
  hint = row;
  const bool has_value = !(access.bits & kReads) || check_read(access, extent, row);
  if (access.bits & kWrites)
    note_write(access, extent, row);
  check_race(access, key_on_device(access.address), row);
  return has_value || access.bits & kWrites ? Verdict::Checked : Verdict::Refused;
}

} // namespace davit::sanitizer
