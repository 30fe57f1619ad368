// What is known of each granule of the host's memory. Checked code reads it, and calls the runtime
// only where it finds a flag. Threads change it without a lock, so a race can lose a mark, but
// nothing is reported on a mark alone.
#pragma once

#include "common/abi/sanitizer_abi.h"
#include "common/support/status.h"

#include <cstdint>
#include <span>

namespace davit::sanitizer::host_shadow {

enum Flags : uint8_t {
  kWatched = 1, ///< It is mapped, and has not been written since the last look.
  kAsk = 2,     ///< Only the runtime can tell whether an access is right.
  kWroteWhole = 4,
  kWrotePart = 8
};

/// The high half of a byte tells which bytes are bad to read. If any is, the two bits for writes
/// say why.
enum class Reason : uint8_t { DeviceIsAhead, NeverWritten, Overwritten, Dropped };

constexpr uint8_t bad_bytes(uint8_t flags) { return flags >> 4; }
constexpr Reason reason_of(uint8_t flags) { return static_cast<Reason>(flags >> 2 & 3); }
constexpr uint8_t writes_in(uint8_t flags) {
  return bad_bytes(flags) ? 0 : flags & (kWroteWhole | kWrotePart);
}
constexpr uint8_t bad(uint8_t bytes, Reason reason) {
  return bytes ? bytes << 4 | static_cast<uint8_t>(reason) << 2 : 0;
}
/// Those bytes of the granule at `granule` that lie in [begin, end).
constexpr uint8_t bytes_within(uintptr_t granule, uintptr_t begin, uintptr_t end) {
  const uint8_t from_begin = begin > granule ? 15 << (begin - granule) : 15;
  return from_begin & (end - granule < kGranuleBytes ? (1 << (end - granule)) - 1 : 15);
}

/// Reserves the address space, and gives the start of the flags.
Result<uint8_t *> start();
/// Of all granules that the range touches.
std::span<uint8_t> of(uintptr_t begin, uint64_t bytes);
/// The shadow that the host device keeps of its own blocks, as in heap_abi.h.
const uint8_t *of_heap();
/// Code without the checks may have freed one.
void give_up_heap();

void note_write(uintptr_t begin, uint64_t bytes, HostSite &site);
/// Null if checked code has not written there while it was watched.
const char *last_write_at(uintptr_t address);

/// Whether anything that is watched was written since the last call of the second.
bool has_writes();
bool take_writes();
/// A quick test that may also hold for writes nearby.
bool may_have_writes(uintptr_t begin, uint64_t bytes);
void forget_writes(uintptr_t begin, uint64_t bytes);

} // namespace davit::sanitizer::host_shadow
