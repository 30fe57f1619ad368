// One device's blocks, and what its kernels need to check themselves.
#pragma once

#include "libomptarget/sanitizer/reports.h"

#include <deque>
#include <map>
#include <memory>

namespace davit::sanitizer {

using Blocks = std::map<uintptr_t, std::shared_ptr<Block>>;

/// The block that holds the address, of a map from where blocks begin; null if there is none.
template <class Map> Block *block_holding(const Map &blocks, uintptr_t address) {
  const auto after = blocks.upper_bound(address);
  if (after == blocks.begin())
    return nullptr;
  const auto &[begin, block] = *std::prev(after);
  return address - begin < block->bytes ? &*block : nullptr;
}

class CheckedDevice {
public:
  explicit CheckedDevice(Device &device) : device_(device) {}
  CheckedDevice(const CheckedDevice &) = delete;
  ~CheckedDevice();

  Status add(const BlockFacts &facts, uint32_t flags);
  /// Gives the block if the host's copy is left with bad bytes. With `keeps_memory`, the block's
  /// memory is now this object's, so that its address is not soon used again.
  Result<std::shared_ptr<Block>> end(uintptr_t address, const char *place, bool keeps_memory);
  /// Gives back kept memory, but for a share of what is in use.
  void make_room();

  /// Also one that has ended.
  Block *at(uintptr_t address) const;
  Block *with_host_copy_at(uintptr_t host) const;
  /// As a SamePointer.
  bool operator()(uint64_t on_host, uint64_t on_device) const;

  /// Calls `launch` with the value for LaunchValue::Sanitizer, and reports what the kernel found.
  Status run(const Construct &region, std::span<const MapItem> items, Queue &queue,
             absl::FunctionRef<Status(uint64_t)> launch, Reports &reports);
  /// That value for a kernel whose findings nobody reads.
  Result<uint64_t> idle_launch();
  /// Calls Block::watch_host at the end of the construct.
  void watch_later(Block &block) { to_watch_.push_back(blocks_.at(block.address)); }
  void watch_host();

  /// By the last kernel.
  const std::vector<std::shared_ptr<Block>> &last_written() const { return last_written_; }
  const Blocks &blocks() const { return blocks_; }

private:
  /// What a row of the table stands for.
  struct Row {
    Block *block = nullptr;
    const MapItem *host_pointer = nullptr;
  };
  /// The blocks that a region names.
  using Arguments = std::set<Block *>;

  void erase(Blocks::iterator entry);
  Status publish_table(std::span<const MapItem> items, Queue &queue);
  Result<uint64_t> prepare(std::span<const MapItem> items, Queue &queue);
  Status collect(const Construct &region, std::span<const MapItem> items, bool has_failed,
                 Reports &reports);
  Row row_of(const Finding &finding) const;
  void note_use_of_results(const Arguments &arguments);
  void note_writes(const Construct &region, std::span<const Finding *const> writes,
                   bool is_log_full, const Arguments &arguments);
  void judge(const Construct &region, std::span<const MapItem> items, const Finding &finding,
             bool has_failed, Reports &reports);
  void judge_address(const Construct &region, std::span<const MapItem> items,
                     const Finding &finding, bool has_failed, Reports &reports);
  PointerOrigin origin_of(uint64_t pointer, std::span<const MapItem> items, bool has_failed) const;

  Device &device_;
  Blocks blocks_;
  std::map<uintptr_t, Block *> by_host_;
  std::multiset<uint64_t> shifts_; ///< From each live block's host address to its device address.
  std::deque<std::shared_ptr<Block>> kept_;
  uint64_t kept_bytes_ = 0;
  uint64_t live_bytes_ = 0;
  std::vector<std::shared_ptr<Block>> to_watch_;
  std::vector<std::shared_ptr<Block>> unused_results_;
  std::vector<std::shared_ptr<Block>> last_written_;

  std::vector<Row> rows_;
  bool is_table_current_ = false;
  uint32_t launches_ = 0;
  Buffer table_, launch_, races_, log_, idle_;
  std::map<uintptr_t, bool> is_host_pointer_;
  std::map<std::pair<std::string, uint32_t>, uint64_t> unknown_counts_;
};

} // namespace davit::sanitizer
