// Which host memory is present on one device, and where.
#pragma once

#include "libomptarget/device/driver_handle.h"
#include "libomptarget/device/extended_ranges.h"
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
    Variable,  ///< `declare target`; present for as long as `counts` images have it.
    Associated ///< omp_target_associate_ptr
  };
  enum class State : uint8_t {
    Filling,  ///< It belongs to the thread that made it.
    Arriving, ///< A region has queued its copies, and no other construct has used it yet.
    Ready,
    Emptying ///< It belongs to the thread that is removing it.
  };
  enum Mark : uint8_t {
    kCountsEmptySection = 1, ///< An empty section has added to its dynamic count.
    kHasOtherBases = 2,
    kMadeOfMembers = 4,      ///< Its list item stood for some members of a struct.
    kPartOfStruct = 8,       ///< That struct is known to be larger.
    kInRoom = 16,            ///< Its device memory belongs to a StructRoom.
    kHasMemberPointers = 32, ///< PartialStructs knows pointers that lead to it.
    kLeadsToRoom = 64        ///< It may hold a pointer to a struct that is not wholly present.
  };
  /// What is known of some words inside the mapping, by their host addresses.
  struct Attachments {
    absl::btree_map<uintptr_t, uintptr_t> pointers;    ///< Those attached, as the device has them.
    absl::btree_map<uintptr_t, uintptr_t> descriptors; ///< Fortran's, as they were last uploaded.
  };

  /// The dynamic count is the low half of `counts`, and the count of holds the high half.
  static constexpr uint64_t kOneHold = uint64_t{1} << 32;

  uintptr_t begin = 0;
  uintptr_t end = 0;
  uintptr_t base = 0; ///< The first base pointer that lay outside it, or else `begin`.
  uintptr_t device_begin = 0;
  std::atomic<uint64_t> counts = 0;
  std::atomic<const char *> name = nullptr; ///< Replaced by a copy when a library unregisters.
  std::atomic<Attachments *> attachments = nullptr;
  std::atomic<State> state = State::Ready;
  Kind kind = Kind::Counted;
  std::atomic<uint8_t> marks = 0;
  uint32_t arrival = 0; ///< While it is Arriving: what the table knows its copies by, or 0.

  bool has(uint8_t any) const { return marks.load(std::memory_order_relaxed) & any; }
  void set(uint8_t mark) { marks.fetch_or(mark, std::memory_order_relaxed); }

  /// The caller holds MappingTable::attachments_mutex.
  Attachments &own_attachments() {
    if (!attachments)
      attachments = new Attachments;
    return *attachments;
  }

  bool contains(uintptr_t first, uint64_t size) const {
    return begin <= first && first < end && size <= end - first;
  }
  /// Whether the device uses the host's own storage.
  bool is_in_place() const { return device_begin == begin && kind == Kind::Counted; }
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
  /// What a pointer refers to: the mapping that holds it, or whose extended range does.
  Mapping *matching(uintptr_t pointer) const {
    Mapping *holder = overlapping(pointer, 1);
    return holder ? holder : extended_.matching(pointer);
  }

  /// 0 if nothing is present there. It takes the lock itself, and waits for a busy mapping.
  Result<uintptr_t> device_address(uintptr_t host);

  /// The range overlaps nothing.
  Mapping &insert(uintptr_t begin, uint64_t size, Mapping::Kind kind, Mapping::State state);
  void erase(Mapping &mapping);
  /// Makes pointers from `base` up to the mapping match it. Only adding needs `lock` alone.
  void add_base(Mapping &mapping, uintptr_t base);
  bool has_base(Mapping &mapping, uintptr_t base) const {
    return mapping.contains(base, 1) || base == mapping.base || extended_.contains(mapping, base);
  }
  size_t size() const { return by_end_.size(); }
  template <class Visit> void for_each(Visit visit) const {
    for (const auto &[end, mapping] : by_end_)
      visit(*mapping);
  }

  /// To wait for a mapping that is not Ready: read `changes`, look it up, unlock, and `await` its
  /// address. Then look again. It never waits for a kernel.
  uint32_t changes() const { return changes_.load(std::memory_order_acquire); }
  Status await(uintptr_t host, uint32_t changes_seen);
  /// The first gives a value for Mapping::arrival. Neither needs `lock`.
  uint32_t add_arrival(std::shared_ptr<QueueMark> arrival);
  void remove_arrival(uint32_t number);
  /// Called after a mapping has become Arriving or Ready, or has been erased.
  void announce_change() {
    ++changes_;
    changes_.notify_all();
  }

  mutable ShardedLock lock;
  /// By host address, what keeps each Variable's device memory alive. Guarded by `lock`.
  absl::btree_map<uintptr_t, std::weak_ptr<void>> variable_owners;
  /// Guards the contents of every mapping's `attachments`. Taken after `lock`, if both are.
  std::mutex attachments_mutex;

private:
  absl::btree_map<uintptr_t, Mapping *> by_end_;
  ExtendedRanges extended_;
  absl::btree_multimap<const Mapping *, uintptr_t> other_bases_;
  std::mutex arrivals_mutex_; ///< Taken after `lock`, if both are.
  absl::btree_map<uint32_t, std::shared_ptr<QueueMark>> arrivals_;
  uint32_t last_arrival_ = 0;
  /// Recycled but never freed, so a race in the user's program cannot reach freed memory.
  std::vector<std::unique_ptr<Mapping[]>> chunks_;
  std::vector<Mapping *> unused_;
  std::atomic<uint32_t> changes_ = 0;
};

} // namespace davit
