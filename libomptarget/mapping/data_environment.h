// OpenMP's mapping rules, applied to the list items of one construct.
//
// A construct counts each mapping once, however many of its items lie in it. Data goes to the
// device when the construct makes it present, and comes back when the construct removes it.
// docs/architecture.md describes how threads take turns.
#pragma once

#include "libomptarget/device/open_device.h"
#include "libomptarget/mapping/copies.h"
#include "libomptarget/mapping/map_list.h"
#include "libomptarget/observers/events.h"

#include <span>

namespace davit {

struct MappingPolicy {
  bool unified_memory = false; ///< The program requires unified_shared_memory.
  bool strict = false;         ///< DAVIT_STRICT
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
  Status leave_region() { return leave(); }

  std::span<MapItem> items() { return items_; }
  QueueLease &queue() { return queue_; }

private:
  enum class Found : uint8_t { All, SomeMissing, Busy };
  /// This construct's reference to a mapping.
  struct Reference {
    Mapping *mapping;
    uint64_t type; ///< The map types of all its items in the mapping.
    uintptr_t begin;
    bool is_new = false;
    bool is_last = false;
  };
  struct Removed {
    MapChange change;
    uint16_t padding;
  };

  Result<Found> look_up(bool with_pointers);
  Status look_up_settled();
  void collect_references();
  Status acquire();
  Status create_missing();
  Status allocate_new();
  void attach_pointers();
  void find_device_addresses();
  Status enter();
  void publish();

  bool release_unless_last(const Reference &reference);
  Status leave();
  Status remove_last();
  Status copy_back_last();
  void free_removed(const Removed &removed);

  uint64_t unit_of(const Reference &reference) const;
  void report(MapChange::Kind kind, const Mapping &mapping);

  OpenDevice &device_;
  MappingTable &table_;
  Construct &construct_;
  const MapArrays &arrays_;
  const MappingPolicy policy_;
  QueueLease queue_;
  MappedCopies copies_;
  MapList items_;
  absl::InlinedVector<Reference, 32> references_;
  bool has_unpublished_ = false; ///< Some mappings are Filling or Emptying on its behalf.
};

/// What an unmapped pointer becomes under DAVIT_STRICT. No processor can load from it.
inline constexpr uintptr_t kPoisonPointer = 0xdead'0000'dead'0000;

/// Whether a region captures this pointer although it points at nothing that the device has.
bool is_stray_pointer(const MapItem &item, OpenDevice &device);

} // namespace davit
