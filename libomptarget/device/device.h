// A device as the program knows it: a number that never changes, whether or not it is open.
#pragma once

#include "libomptarget/device/open_device.h"
#include "libomptarget/lifecycle/driver_load_scope.h"
#include "libomptarget/lifecycle/lazy.h"
#include "libomptarget/lifecycle/sharded_lock.h"

#include <shared_mutex>
#include <string>

namespace davit {

class Device {
public:
  /// No machine has this many; it bounds the tables that are indexed by device number.
  static constexpr size_t kMostDevices = 256;

  Device(int device_number, const davit_plugin &table, uint32_t plugin_index,
         const davit_device_info &device_info);

  /// Keeps the device from being paused.
  std::shared_lock<ShardedLock> use() {
    return lifecycle::lock_without_loader<std::shared_lock<ShardedLock>>(in_use);
  }
  /// Opens the device if this is its first use.
  Result<OpenDevice *> open() {
    if (OpenDevice *device = opened()) [[likely]]
      return device;
    return open_first();
  }
  OpenDevice *opened() const { return open_.peek(); }
  /// True if its first opening failed. It is not tried again, since the host has taken its work.
  bool never_opened() const { return refusal_.peek(); }
  /// For a closed device, whose driver does not work in this forked child.
  void refuse_in_child();
  bool has_driver() const { return !(info.formats & DAVIT_CODE_HOST_ELF); }
  /// The caller holds `in_use` alone, and has unloaded the images.
  void close();

  /// Why this device cannot run the code; ok if it can.
  Status accepts(const davit_code &code) const;
  /// Put around a plugin call that may make the driver load libraries.
  DriverLoadScope::Kind load_scope() const;

  const int number;
  const davit_plugin &plugin;
  const uint32_t index;
  const davit_device_info info;
  const std::string name; ///< "device 0 (NVIDIA H100, cuda)"
  const std::string uid;

  /// Each call shares this, so that a pause can tell that the device is idle.
  ShardedLock in_use;
  /// The driver has said that it takes no more work.
  std::atomic<bool> lost = false;
  /// Interop objects hold the driver's handles, so the device must stay open for them.
  std::atomic<uint32_t> interop_objects = 0;
  /// Its nteams-var and teams-thread-limit-var. Until the program sets one, it is the host's.
  static constexpr int kAsOnHost = -1;
  std::atomic<int> max_teams = kAsOnHost;
  std::atomic<int> teams_thread_limit = kAsOnHost;

private:
  Result<OpenDevice *> open_first();

  Lazy<OpenDevice> open_;
  Lazy<Status> refusal_;
  std::atomic<bool> was_open_ = false;
};

/// Why a plugin's device cannot run the code; ok if it can.
Status check_code(const davit_plugin &plugin, uint32_t index, const davit_device_info &info,
                  const davit_code &code);

} // namespace davit
