// Judges the accesses of the host's code at which it found a flag.
#include "libomptarget/process/host_memory.h"
#include "libomptarget/sanitizer/tracker.h"

namespace davit::sanitizer {

using host_shadow::kAsk;
using host_shadow::Reason;

bool Tracker::check(const HostAccess &access) {
  const Lock lock(*this);
  for (const auto &[key, device] : devices_)
    if (const Block *block = device.at(access.address);
        block && host_shadow::of(access.address, 1).front() & kAsk &&
        block->kind != Block::Kind::HostAllocation) {
      reports_.add_device_pointer(access, *block);
      access.site.is_reported = true;
      return !read_host_memory(access.address, 1).empty();
    }
  if (access.site.access & kReads)
    for (const Unawaited &copy : unawaited_)
      if (access.address < copy.begin + copy.bytes && copy.begin < access.address + access.bytes) {
        reports_.add_early_read(access, *copy.block, copy.nowait_at);
        access.site.is_reported = true;
        return true;
      }
  check_granules(access);
  return true;
}

void Tracker::lend_host_copy(uintptr_t pointer) {
  for (const auto &[key, device] : devices_)
    if (Block *block = device.with_host_copy_at(pointer)) {
      block->lend_host_copy(pointer);
      has_lent_ = true;
    }
  if (Block *ended = ended_at(pointer))
    ended->lend_host_copy(pointer);
}

void Tracker::lend(uintptr_t pointer) {
  const Lock lock(*this);
  lend_host_copy(pointer);
  for (const auto &[key, device] : devices_)
    if (Block *block = device.at(pointer); block && !block->ended_at)
      warn_if_failed(block->lend_device_copy(device));
}

const Block *Tracker::blame(uintptr_t granule, uint8_t flags, const Block *live) const {
  const Reason reason = host_shadow::reason_of(flags);
  const Block *block = reason == Reason::Dropped ? nullptr : live;
  if (reason != Reason::DeviceIsAhead && (!block || !block->last_copy))
    block = ended_at(granule);
  if (!block || reason != Reason::NeverWritten)
    return block && block->is_untouched_at(granule) ? block : nullptr;
  const std::vector<char> bytes = read_host_memory(granule, kGranuleBytes);
  for (size_t byte = 0; byte < bytes.size(); ++byte)
    if (host_shadow::bad_bytes(flags) >> byte & 1 && bytes[byte] != static_cast<char>(kPoisonByte))
      return nullptr;
  return block;
}

void Tracker::check_granules(const HostAccess &access) {
  const uintptr_t end = access.address + access.bytes;
  uintptr_t granule = access.address - access.address % kGranuleBytes - kGranuleBytes;
  const Block *unwritten = nullptr;
  bool has_value = access.site.access & kOnlyCopies;
  for (uint8_t &flags : host_shadow::of(access.address, access.bytes)) {
    granule += kGranuleBytes;
    Block *live = nullptr;
    if (flags & kCallOnRead)
      for (const auto &[key, device] : devices_)
        if (Block *block = device.with_host_copy_at(granule))
          warn_if_failed((live = block)->settle_at(granule, device));
    if (unawaited_.empty() && flags & kAsk)
      flags &= ~kAsk;
    const bool is_bad =
        access.site.access & kReads &&
        host_shadow::bad_bytes(flags) & host_shadow::bytes_within(granule, access.address, end);
    const Reason reason = host_shadow::reason_of(flags);
    // Padding was never written either, so one byte with a value makes the whole read right.
    const bool matters = is_bad && !(reason == Reason::NeverWritten && (has_value || unwritten));
    const Block *block = matters ? blame(granule, flags, live) : nullptr;
    if (matters && !block)
      flags &= host_shadow::kWatched;
    has_value |= !is_bad || (matters && !block);
    if (block && reason == Reason::NeverWritten) {
      unwritten = block;
    } else if (block) {
      access.site.is_reported = true;
      return reports_.add_bad_read(access, *block, reason);
    }
  }
  if (unwritten && !has_value) {
    access.site.is_reported = true;
    reports_.add_bad_read(access, *unwritten, Reason::NeverWritten);
  }
}

} // namespace davit::sanitizer
