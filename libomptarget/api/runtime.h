// The state of the process: its programs, plugins and devices, and how they come and go.
#pragma once

#include "libomptarget/device/plugins.h"
#include "libomptarget/images/registry.h"

#include <span>
#include <string>

namespace davit {

enum class OffloadPolicy : uint8_t { Default, Mandatory, Disabled };

class Runtime {
public:
  /// Made on first call, inside a Gate, and never freed.
  static Runtime &get() {
    Runtime *runtime = instance_.load(std::memory_order_acquire);
    return runtime ? *runtime : create();
  }

  void register_program(const BinaryDescriptor &binary);
  void unregister_program(const BinaryDescriptor &binary);

  /// The first call starts the drivers. Once there is a device the list never changes, because the
  /// program may have stored its numbers, the host's among them.
  std::span<Device *const> devices() {
    const Discovery *found = fixed_.load(std::memory_order_acquire);
    return found ? found->devices : discover();
  }
  /// The same, but empty before first use.
  std::span<Device *const> known_devices() const;
  /// Causes and remedies, for when there is no device.
  std::string why_no_device();

  /// Opens the device and brings its images up to date. The caller shares `device.in_use`.
  Result<OpenDevice *> prepare(Device &device) {
    OpenDevice *open = device.opened();
    if (open && open->loaded_epoch.load(std::memory_order_acquire) == registry.epoch()) [[likely]]
      return open;
    return open_and_load(device);
  }
  /// Forgets libraries that have been closed, before their addresses can be taken for others'.
  void forget_closed_programs();

  /// omp_pause_resource. A soft pause keeps a device open while it holds any of the user's data.
  Status pause(Device &device, bool hard);

  const OffloadPolicy policy;
  const bool strict;
  const bool zero_copy;
  const bool gpu_shape_only;
  Registry registry;

private:
  Runtime();
  static Runtime &create();
  std::span<Device *const> discover();
  Result<OpenDevice *> open_and_load(Device &device);
  bool carry_on_in_child();
  void run_destructors(Device &device);
  void release(Device &device);
  static lifecycle::Hooks hooks();

  static constinit inline std::atomic<Runtime *> instance_ = nullptr;
  Plugins plugins_;
  std::mutex discovering_;
  Discovery discovery_;
  std::optional<uint64_t> discovery_epoch_;
  std::atomic<const Discovery *> fixed_ = nullptr;
};

} // namespace davit
