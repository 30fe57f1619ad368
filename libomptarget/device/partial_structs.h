// Structs of which a program has mapped only some members, or only what members point to.
//
// Such a struct gets room for all of itself, and its members' mappings lie in that room. Before a
// kernel is handed the struct, the gaps between them are filled from the host, with the pointers
// translated. The gaps are in no table, so what OpenMP counts as present does not change.
#pragma once

#include "libomptarget/device/mapping_table.h"
#include "libomptarget/device/memory.h"

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>

#include <memory>
#include <mutex>
#include <vector>

namespace davit {

struct HostRange {
  uintptr_t begin = 0;
  uintptr_t end = 0;

  uint64_t size() const { return end - begin; }
  bool contains(HostRange other) const { return begin <= other.begin && other.end <= end; }
  bool overlaps(HostRange other) const { return begin < other.end && other.begin < end; }
  auto operator<=>(const HostRange &) const = default;
};

class StructRoom {
public:
  StructRoom(HostRange host, char *device_begin, DeviceMemory &memory)
      : range(host), device_begin_(device_begin), memory_(memory) {}
  StructRoom(const StructRoom &) = delete;
  ~StructRoom() { memory_.give_back(device_begin_); }

  char *translate(uintptr_t host) const { return device_begin_ + (host - range.begin); }

  const HostRange range;

  /// Guards what follows, and is held while gaps are written. Taken before PartialStructs' own.
  std::mutex filling;
  std::vector<HostRange> filled; ///< The gaps as they were last written.
  std::vector<char> contents;    ///< Of those, end to end.
  uint64_t version = 0;          ///< Counts changes to both.

private:
  friend class PartialStructs;
  char *const device_begin_;
  DeviceMemory &memory_;
  absl::btree_multiset<HostRange> members_; ///< The mappings in it.
};

class PartialStructs {
public:
  using Room = std::shared_ptr<StructRoom>;
  static constexpr uint64_t kLargestRoom = uint64_t{16} << 20;

  PartialStructs(DeviceMemory &memory, const MappingTable &table)
      : memory_(memory), table_(table) {}

  /// Spares programs without such structs all the rest.
  bool is_empty() const { return is_empty_.load(std::memory_order_acquire); }

  /// Remembers, while `target` is mapped, that a member of `holder` leads to it. The caller holds
  /// the table's lock.
  void add_pointer(uintptr_t pointer, HostRange holder, Mapping &target);
  std::vector<uintptr_t> pointers_in(HostRange range);

  /// The device address for a new mapping; null if it is in no room. `holder` is the struct to make
  /// room for, or empty.
  Result<char *> place(HostRange member, HostRange holder);
  /// The room that holds the address, made if that lies in a struct with pointers. Null otherwise.
  Result<Room> room_at(uintptr_t address);
  std::vector<HostRange> gaps_in(const StructRoom &room);

  /// For a mapping that is being erased. `unused` receives rooms to drop once no lock is held.
  void forget(const Mapping &mapping, std::vector<Room> &unused);

private:
  struct Pointer {
    HostRange holder;
    size_t targets = 0;
  };
  using Lock = std::unique_lock<std::mutex>;

  Room find(HostRange range) const;
  HostRange holders_from(uintptr_t address);
  Result<Room> make_room(HostRange holder);
  void add_room(const Room &room, std::vector<Room> &unused);
  void drop_if_unused(uintptr_t address, std::vector<Room> &unused);

  DeviceMemory &memory_;
  const MappingTable &table_;
  std::atomic<bool> is_empty_ = true;
  std::mutex mutex_; ///< Taken after the table's lock, and never held during a driver call.
  absl::btree_map<uintptr_t, Room> rooms_by_end_;
  absl::btree_map<uintptr_t, Pointer> pointers_;
  absl::btree_set<std::pair<const Mapping *, uintptr_t>> pointers_by_target_;
};

} // namespace davit
