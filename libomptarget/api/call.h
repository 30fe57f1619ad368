// What every entry point does around its work: pass the gate, choose and prepare the device, tell
// observers, and decide what a failure means.
#pragma once

#include "libomptarget/api/runtime.h"
#include "libomptarget/lifecycle/lifecycle.h"
#include "libomptarget/lifecycle/watchdog.h"
#include "libomptarget/mapping/data_environment.h"

#include <shared_mutex>

#define DAVIT_API extern "C" [[gnu::visibility("default")]]

namespace davit {

/// Keeps a device from being paused, and names it to the watchdog.
class DeviceUse {
public:
  explicit DeviceUse(Device &device) : in_use_(device.use()), scope_(device.name.c_str()) {}

private:
  std::shared_lock<ShardedLock> in_use_;
  watchdog::DeviceScope scope_;
};

[[gnu::cold]] Status unknown_region(const Runtime &runtime);

/// Runs `work`, which takes the OpenDevice, on `construct.device`. If the device does not open,
/// `work` is not called.
template <class Work> Status on_device(Runtime &runtime, Construct &construct, Work work) {
  Device &device = *construct.device;
  if (device.lost.load(std::memory_order_relaxed)) [[unlikely]]
    return failure(DAVIT_ERROR_DEVICE_LOST, "the device was lost earlier; restart the program");
  runtime.forget_closed_programs();
  if (construct.region_id && !(construct.region = runtime.registry.region(construct.region_id)))
    return unknown_region(runtime);
  const DeviceUse use(device);
  OpenDevice &open = *DAVIT_UNWRAP(runtime.prepare(device));
  events::begin(construct);
  Status status = work(open);
  events::raise(&Observer::construct_ends, construct);
  if (status.is(DAVIT_ERROR_DEVICE_LOST)) [[unlikely]]
    device.lost = true;
  return status;
}

inline MappingPolicy mapping_policy(const Runtime &runtime, const OpenDevice &device) {
  // The checker finds mistakes by the differences between two copies.
  const bool in_place = (device.info.flags & DAVIT_DEVICE_NEEDS_NO_COPIES) && runtime.zero_copy &&
                        !device.unified_memory && events::needs().guard_bytes == 0;
  return {device.unified_memory, runtime.strict, in_place};
}

/// Null where the construct is to run on the host. It ends the program where that is not allowed.
Device *choose_device(Runtime &runtime, const Construct &construct, int64_t number);
/// Returns only if the host may take over: the device never opened, so it holds no data.
[[gnu::cold]] void handle_failure(Runtime &runtime, const Construct &construct,
                                  const Status &status);
[[noreturn, gnu::cold]] void fail(const Construct &construct, const Status &status);

/// Runs a directive. False if the host is to run it instead.
template <class Work> bool offload(Construct &construct, int64_t device_number, Work work) {
  const Gate gate;
  if (gate.entry() != Gate::Entry::Open) [[unlikely]] {
    // The parent's data may be on the device, so a child cannot carry on with the host's.
    if (gate.entry() == Gate::Entry::ForkedChild)
      lifecycle::exit_with_failure();
    return true;
  }
  Runtime &runtime = Runtime::get();
  construct.device = choose_device(runtime, construct, device_number);
  if (!construct.device)
    return false;
  const Status status =
      on_device(runtime, construct, [&](OpenDevice &open) { return work(runtime, open); });
  if (!status.ok()) [[unlikely]]
    handle_failure(runtime, construct, status);
  return status.ok();
}

/// A device memory routine's argument: a device, or the host.
struct Place {
  Device *device = nullptr;
  bool is_host() const { return !device; }
};

/// One call of an OpenMP routine. Such a routine reports a failure and returns it to the program.
class Routine {
public:
  Routine(const char *name, const void *return_address)
      : name_(name), return_address_(return_address) {}

  const char *name() const { return name_; }
  const void *return_address() const { return return_address_; }
  bool is_open() const { return gate_.entry() == Gate::Entry::Open; }
  /// Nothing, after a message, for a number that is neither a device's nor the host's.
  std::optional<Place> place(int number) const;
  /// Prints a failure. True if there is none.
  bool succeeded(const Status &status) const;

  /// `work` takes the OpenDevice and the Construct.
  template <class Work> bool on(Device &device, Work work) const {
    Construct construct{.kind = Construct::Kind::Routine,
                        .return_address = return_address_,
                        .routine = name_,
                        .device = &device};
    Status status = on_device(Runtime::get(), construct,
                              [&](OpenDevice &open) -> Status { return work(open, construct); });
    return succeeded(std::move(status).within(device.name));
  }

private:
  const Gate gate_;
  const char *const name_;
  const void *const return_address_;
};

} // namespace davit

#define DAVIT_ROUTINE(variable)                                                                    \
  const ::davit::Routine variable(__func__, __builtin_return_address(0))
