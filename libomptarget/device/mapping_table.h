// Which host memory is present on one device, and where.
#pragma once

#include "libomptarget/lifecycle/sharded_lock.h"

#include <absl/container/btree_map.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

namespace davit {

/// Exactly one cache line, so that threads which count references to different data share nothing.
struct alignas(64) Mapping {
  enum class Kind : uint8_t {
    Counted,
    Variable,  ///< `declare target`; present for as long as its image is loaded.
    Associated ///< omp_target_associate_ptr
  };
  /// Unless it is Ready, a mapping belongs to the one thread that is filling or emptying it.
  enum class State : uint8_t { Filling, Ready, Emptying };
  /// For each attached pointer inside the mapping: its host address, and its value on the device.
  using Attachments = absl::btree_map<uintptr_t, uintptr_t>;

  /// The dynamic count is the low half of `counts`, and the count of holds the high half.
  static constexpr uint64_t kOneHold = uint64_t{1} << 32;

  uintptr_t begin = 0;
  uintptr_t end = 0;
  uintptr_t base = 0; ///< The base pointer of the list item that made it.
  uintptr_t device_begin = 0;
  std::atomic<uint64_t> counts = 0;
  std::atomic<const char *> name = nullptr; ///< Replaced by a copy when a library unregisters.
  std::atomic<Attachments *> attachments = nullptr;
  std::atomic<State> state = State::Ready;
  Kind kind = Kind::Counted;
  uint16_t padding = 0; ///< Device memory before `device_begin` that aligns it.

  bool contains(uintptr_t first, uint64_t size) const {
    return begin <= first && first < end && size <= end - first;
  }
  /// Also for an address outside the mapping, such as the base of an array section.
  uintptr_t translate(uintptr_t host) const { return device_begin + (host - begin); }
};
static_assert(sizeof(Mapping) == 64);

/// Lookups need `lock` shared; insert and erase need it alone. A count may go up under either, but
/// reaches zero only under the second.
class MappingTable {
public:
  MappingTable() = default;
  MappingTable(const MappingTable &) = delete;
  ~MappingTable();

  /// The lowest mapping that shares a byte with a range that is not empty.
  Mapping *overlapping(uintptr_t begin, uint64_t size) const {
    // Spares a search for most local variables, since stacks lie above the heap.
    if (by_end_.empty() || by_end_.rbegin()->first <= begin)
      return nullptr;
    Mapping *mapping = by_end_.upper_bound(begin)->second;
    return mapping->begin <= begin || mapping->begin - begin < size ? mapping : nullptr;
  }
  /// What a pointer refers to: the mapping that holds it, or whose base address range does.
  Mapping *matching(uintptr_t pointer) const;

  /// 0 if nothing is present there. It takes the lock itself, and waits for a busy mapping.
  uintptr_t device_address(uintptr_t host) const;

  /// The range overlaps nothing.
  Mapping &insert(uintptr_t begin, uint64_t size, Mapping::Kind kind, Mapping::State state);
  void erase(Mapping &mapping);
  size_t size() const { return by_end_.size(); }
  template <class Visit> void for_each(Visit visit) const {
    for (const auto &[end, mapping] : by_end_)
      visit(*mapping);
  }

  /// To wait for a mapping that is not Ready: read this, look it up, unlock, and wait.
  uint32_t changes() const { return changes_.load(std::memory_order_acquire); }
  void wait_for_change(uint32_t seen) const { changes_.wait(seen); }
  /// Called after a mapping has become Ready or has been erased.
  void announce_change() {
    ++changes_;
    changes_.notify_all();
  }

  mutable ShardedLock lock;
  /// Guards the contents of every mapping's `attachments`. Taken after `lock`, if both are.
  std::mutex attachments_mutex;

private:
  absl::btree_map<uintptr_t, Mapping *> by_end_;
  /// Recycled but never freed, so a race in the user's program cannot reach freed memory.
  std::vector<std::unique_ptr<Mapping[]>> chunks_;
  std::vector<Mapping *> unused_;
  std::atomic<uint32_t> changes_ = 0;
};

} // namespace davit
