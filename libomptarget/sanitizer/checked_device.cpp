// The blocks of a device. checked_launch.cpp has its kernels.
#include "libomptarget/sanitizer/checked_device.h"

namespace davit::sanitizer {
namespace {

/// Sets or clears the flags by which the host is caught using a device address. In a large block it
/// is likely to begin or end at one end.
void mark_as_device_memory(const Block &block, bool is_marked) {
  if (block.kind == Block::Kind::HostAllocation || block.device.opened()->unified_memory)
    return;
  const uint64_t end_bytes = std::min<uint64_t>(block.bytes, 1 << 20);
  for (const uintptr_t begin : {block.address, block.address + block.bytes - end_bytes})
    std::ranges::fill(host_shadow::of(begin, end_bytes), is_marked ? host_shadow::kAsk : 0);
}

} // namespace

CheckedDevice::~CheckedDevice() {
  for (const auto &[address, block] : blocks_) {
    mark_as_device_memory(*block, false);
    if (block->is_followed_on_host() && !block->ended_at)
      std::ranges::fill(host_shadow::of(block->host, block->bytes),
                        block->kind == Block::Kind::Variable ? host_shadow::kWatched : 0);
  }
}

Status CheckedDevice::add(const BlockFacts &facts, uint32_t flags) {
  const auto block = std::make_shared<Block>(device_, facts, flags);
  DAVIT_TRY(block->start(facts.kind == Block::Kind::Variable ||
                         facts.kind == Block::Kind::HostAllocation || flags & Extent::kOpenEnded));
  mark_as_device_memory(*block, true);
  blocks_[facts.address] = block;
  if (facts.host) {
    by_host_[facts.host] = block.get();
    shifts_.insert(facts.address - facts.host);
  }
  live_bytes_ += facts.bytes;
  is_table_current_ = false;
  // The host may have written it before the device had it.
  return facts.kind == Block::Kind::Variable ? block->take_host_writes(*this, true) : Status();
}

void CheckedDevice::erase(Blocks::iterator entry) {
  mark_as_device_memory(*entry->second, false);
  blocks_.erase(entry);
  is_table_current_ = false;
}

Result<std::shared_ptr<Block>> CheckedDevice::end(uintptr_t address, const char *place,
                                                  bool keeps_memory) {
  const auto entry = blocks_.find(address);
  const std::shared_ptr<Block> block = entry->second;
  block->ended_at = place;
  live_bytes_ -= block->bytes;
  is_table_current_ = false;
  Result<bool> has_bad_bytes = block->end(*this);
  if (block->host) {
    // Another thread may have mapped the same host memory again already.
    if (const auto own = by_host_.find(block->host);
        own != by_host_.end() && own->second == block.get())
      by_host_.erase(own);
    shifts_.erase(shifts_.find(address - block->host));
  }
  if (keeps_memory) {
    kept_.push_back(block);
    kept_bytes_ += block->bytes + 2 * kGuardBytes;
  } else {
    erase(entry);
  }
  return DAVIT_UNWRAP(std::move(has_bad_bytes)) ? block : nullptr;
}

void CheckedDevice::make_room() {
  // Each one that is kept is also a row of the table.
  constexpr size_t kMostKept = 1024;
  constexpr uint64_t kLeastKeptBytes = uint64_t{16} << 20;
  for (; kept_.size() > kMostKept || kept_bytes_ > kLeastKeptBytes + live_bytes_ / 8;
       kept_.pop_front()) {
    const Block &block = *kept_.front();
    kept_bytes_ -= block.bytes + 2 * kGuardBytes;
    erase(blocks_.find(block.address));
    device_.opened()->memory.give_back(reinterpret_cast<const char *>(block.address));
  }
}

Block *CheckedDevice::at(uintptr_t address) const { return block_holding(blocks_, address); }

Block *CheckedDevice::with_host_copy_at(uintptr_t host) const {
  Block *block = block_holding(by_host_, host);
  return block && block->is_followed_on_host() ? block : nullptr;
}

bool CheckedDevice::operator()(uint64_t on_host, uint64_t on_device) const {
  return on_host != 0 && shifts_.contains(on_device - on_host);
}

void CheckedDevice::watch_host() {
  for (const std::shared_ptr<Block> &block : std::exchange(to_watch_, {}))
    block->watch_host();
}

} // namespace davit::sanitizer
