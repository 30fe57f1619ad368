// OpenMP's mapping rules, applied to the list items of one construct.
//
// A construct counts each mapping once, however many of its items lie in it. Data goes to the
// device when the construct makes it present, and comes back when the construct removes it.
// docs/mapping.md describes how threads take turns.
#pragma once

#include "libomptarget/device/events.h"
#include "libomptarget/device/open_device.h"
#include "libomptarget/mapping/copies.h"
#include "libomptarget/mapping/map_list.h"
#include "libomptarget/mapping/whole_structs.h"

#include <span>

namespace davit {

struct MappingPolicy {
  bool unified_memory = false; ///< The program requires unified_shared_memory.
  bool strict = false;         ///< DAVIT_STRICT
  bool in_place = false;       ///< New mappings use the host's own storage.
};

/// A construct's reference to a mapping.
struct MapReference {
  Mapping *mapping;
  uint64_t type; ///< The map types of all its items in the mapping.
  uintptr_t begin;
  bool is_new = false;
  bool is_last = false;
};

/// The holds of a region whose kernel may still be running.
struct HeldData {
  absl::InlinedVector<MapReference, 4> references;
  std::vector<MapItem> items_to_copy_back; ///< If a hold turns out to be the last reference.
};

class DataEnvironment {
public:
  DataEnvironment(OpenDevice &device, Construct &construct, const MapArrays &arrays,
                  MappingPolicy policy);
  DataEnvironment(const DataEnvironment &) = delete;
  ~DataEnvironment();

  /// Whole constructs. Each is complete when it returns.
  Status enter_data();
  Status exit_data();
  Status update();

  /// The two halves of a `target` construct. The kernel is queued between them.
  Status enter_region();
  Status leave_region() {
    return items_.empty() && references_.empty() ? queue_.finish() : leave();
  }

  // For a region or an update that is queued, and not waited for.

  /// Whether it can begin with no new mapping, and no wait for another thread's.
  bool finds_all_present();
  bool copies_without_waiting(const Queue &queue) const;
  Status queue_update();
  /// Whether its work, once begun, may change anything that the host can read.
  bool may_write_host();
  /// In place of leave_region, which another environment calls when it has taken these over.
  HeldData hand_over();
  void take_over(const HeldData &held);

  std::span<MapItem> items() { return items_; }
  QueueLease &queue() { return queue_; }

private:
  enum class Found : uint8_t { All, SomeMissing, NewBase, Busy };
  using Reference = MapReference;

  void add_implied_items();
  Result<Found> look_up(bool with_pointers);
  Status look_up_settled();
  void collect_references();
  Result<std::vector<StridedSection>> read_strided_sections();
  Status acquire();
  Status create_missing();
  Status allocate(const MapItem &item);
  Status allocate_new();
  Status attach_pointers();
  Status copy_fortran_item(const MapItem &item);
  bool add_known_pointers();
  Result<char *> place_in_room(Mapping &mapping);
  void note_structs();
  Status complete_targets_in(Mapping &holder);
  Status complete_structs();
  bool find_device_addresses();
  Status enter();
  void publish();
  Status share_new();

  bool release_unless_last(const Reference &reference);
  Status leave();
  Status remove_last();
  Status copy_back_last();
  void free_removed(const MapChange &mapping);

  uint64_t unit_of(const Reference &reference) const;
  void report(MapChange::Kind kind, const Mapping &mapping);

  OpenDevice &device_;
  MappingTable &table_;
  Construct &construct_;
  const MapArrays &arrays_;
  const MappingPolicy policy_;
  WholeStructs whole_structs_{device_}; ///< Outlives the work in the queue.
  QueueLease queue_;
  MapListExtras extras_;
  MappedCopies copies_;
  MapList items_;
  absl::InlinedVector<Reference, 32> references_;
  bool has_unpublished_ = false; ///< Some mappings are Filling or Emptying on its behalf.
  uint32_t arrival_ = 0;         ///< That of the mappings which it made.
  uintptr_t busy_at_ = 0;        ///< Where `look_up` met a mapping that is not Ready.
};

/// What an unmapped pointer becomes under DAVIT_STRICT. No processor can load from it.
inline constexpr uintptr_t kPoisonPointer = 0xdead'0000'dead'0000;

/// Whether a region captures this pointer although it points at nothing that the device has.
bool is_stray_pointer(const MapItem &item, OpenDevice &device);

} // namespace davit
