// The one stream of events on which tracing, the profilers, OMPT and the checker are built.
// With no observer, each place that could raise an event costs one test of a flag.
#pragma once

#include "libomptarget/device/geometry.h"
#include "libomptarget/device/map_item.h"
#include "libomptarget/lifecycle/threads.h"
#include "libomptarget/support/clang_abi.h"

#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>

namespace davit {

class Device;

/// A target region, as the host names it.
struct RegionName {
  const void *id;    ///< The address that the compiler passes to launch it.
  const char *label; ///< Readable, and never freed.
};

/// The number of teams or threads in a Geometry.
inline uint64_t volume(const uint32_t (&sizes)[3]) {
  return uint64_t{sizes[0]} * sizes[1] * sizes[2];
}

/// One directive or device memory routine, from its entry point to its return.
struct Construct {
  enum class Kind : uint8_t { Target, EnterData, ExitData, Update, Routine };

  Kind kind;
  const Ident *location = nullptr;
  const void *return_address = nullptr;
  const char *routine = nullptr;   ///< For Routine: its name.
  bool deferred = false;           ///< It has a nowait clause.
  bool is_queued = false;          ///< It ends for the host before its work is done.
  const void *region_id = nullptr; ///< For Target.
  const RegionName *region = nullptr;
  Device *device = nullptr;
  bool unified_memory = false; ///< The program requires unified_shared_memory.
  uint64_t begin_ns = 0;
  uint64_t tool_id = 0;   ///< The OMPT observer's.
  uint64_t tool_data = 0; ///< The OMPT tool's.

  const char *title() const;
};

/// What one launch takes of a device; 0 where the driver does not say.
struct KernelUsage {
  uint32_t registers = 0;
  uint64_t private_bytes = 0;
  uint64_t group_bytes = 0;
  /// For a kernel that has a specialised variant, a literal: why that did not run, or empty.
  const char *obstacle = nullptr;
};

/// One thing that a device does for a construct.
struct Operation {
  enum class Kind : uint8_t {
    Allocate,
    Free,
    Associate,
    Disassociate,
    ToDevice,
    ToHost,
    OnDevice,
    Kernel
  };

  Kind kind;
  const void *host = nullptr; ///< For OnDevice, the source.
  const void *device_address = nullptr;
  uint64_t bytes = 0;
  const char *variable = nullptr; ///< Clang's record of the list item.
  Construct *construct = nullptr;
  const Device *peer = nullptr; ///< For OnDevice, the other device if there is one.
  uint32_t requested_teams = 0;
  Geometry geometry;
  KernelUsage usage;
  /// Set for operation_completes, on the clock of lifecycle::monotonic_ns.
  uint32_t queue = 0;
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
  uint64_t tool_id = 0;
  uint64_t tool_data = 0;
  const davit_block *block = nullptr;             ///< For a copy with gaps, until it ends.
  davit_memory_kind memory = DAVIT_MEMORY_DEVICE; ///< For Allocate.
  /// For Free: an observer has taken the memory over, and will give it back to the pool.
  bool is_memory_kept = false;

  const char *title() const;
};

/// A mapping, as it was just after a change to it.
struct MapChange {
  enum class Kind : uint8_t { Created, Retained, Released, Removed };

  Kind kind;
  uintptr_t host;
  uint64_t bytes;
  uintptr_t device_address;
  uint32_t dynamic_count;
  uint32_t hold_count;
  const char *variable;
  bool in_room; ///< It lies in memory for the whole of its struct, and so has no guards.
};

/// Called with none of the runtime's locks held, from any thread at once. What an event points to
/// is valid during the call only.
class Observer {
public:
  virtual void device_opens(Device &) {}
  virtual void device_closes(Device &) {}
  virtual void image_loads(Device &, std::string_view /*image*/) {}
  virtual void construct_begins(Construct &) {}
  /// The list items, with their device addresses known.
  virtual void items_mapped(Construct &, std::span<const MapItem>) {}
  /// Device memory is there after Created, and still there at Removed.
  virtual void mapping_changes(Construct &, const MapChange &) {}
  /// A `declare target` variable has been Created, or is about to be Removed.
  virtual void variable_changes(Device &, const MapChange &) {}
  virtual void operation_begins(Operation &) {}
  /// The device has been given the operation.
  virtual void operation_ends(Operation &) {}
  /// A copy or a kernel has finished on the device. Only with Needs::timing.
  virtual void operation_completes(const Operation &) {}
  virtual void construct_ends(Construct &) {}
  /// The last event. Devices are still open.
  virtual void finish() {}

protected:
  ~Observer() = default;
};

namespace events {

/// What observers ask of the runtime beyond events. Fixed before any device opens.
struct Needs {
  bool timing = false;
  bool synchronous = false; ///< Each operation is complete before the next begins.
  uint32_t guard_bytes = 0; ///< Spare device memory on both sides of each mapping.
  bool sanitizes = false;   ///< Kernels are checked, and no copy moves more than was asked for.
};

namespace detail {
inline constinit std::atomic<bool> active = false;
inline constinit Needs needs;
std::span<Observer *const> observers();
} // namespace detail

inline bool active() { return detail::active.load(std::memory_order_acquire); }
inline const Needs &needs() { return detail::needs; }

/// The observer lives as long as the process.
void subscribe(Observer &observer);
void require(const Needs &needs);

template <class... Parameters, class... Arguments>
void raise(void (Observer::*event)(Parameters...), Arguments &&...arguments) {
  if (active()) [[unlikely]]
    for (Observer *observer : detail::observers())
      (observer->*event)(arguments...);
}

/// Notes the time, and raises construct_begins.
inline void begin(Construct &construct) {
  if (active()) [[unlikely]] {
    construct.begin_ns = needs().timing ? lifecycle::monotonic_ns() : 0;
    raise(&Observer::construct_begins, construct);
  }
}

/// Raises the events of an operation that is over when `perform` returns.
template <class Perform> auto around(Operation operation, Perform perform) {
  raise(&Observer::operation_begins, operation);
  auto result = perform(operation);
  raise(&Observer::operation_ends, operation);
  return result;
}

} // namespace events
} // namespace davit
