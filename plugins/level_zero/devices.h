// Finds the drivers' GPUs and tiles, and opens them.
#pragma once

#include "common/plugin_sdk/allocation_ledger.h"
#include "plugins/level_zero/api.h"
#include "plugins/level_zero/device_clock.h"
#include "plugins/level_zero/event.h"

#include <mutex>
#include <optional>
#include <string>

namespace davit::level_zero {

struct Driver {
  ze_driver_handle_t handle = nullptr;
  std::string version;
  ze_api_version_t api_version{};
  bool relaxes_allocation_limit = false;
  bool describes_real_atomics = false;

  std::mutex mutex;
  /// One for all open devices, since a copy between two of them must stay within a context.
  ze_context_handle_t context = nullptr;
  uint32_t open_devices = 0;
  AllocationLedger allocations; ///< Of `context`.
};

/// A GPU, or one tile of it, as it is known before it is opened.
struct Gpu {
  Driver *driver = nullptr;
  ze_device_handle_t handle = nullptr;
  ze_device_properties_t properties{ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2};
  ze_device_compute_properties_t compute{ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
  ze_device_module_properties_t modules{ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES};
  ze_device_memory_access_properties_t access{ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES};
  ze_float_atomic_ext_properties_t real_atomics{ZE_STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES};
  uint64_t memory_bytes = 0;
  /// Ordinals of command queue groups.
  uint32_t compute_engines = 0;
  std::optional<uint32_t> copy_engines;

  std::string name;
  std::string unusable;

  uint32_t flags() const;
  bool has_in_order_lists() const;
  Status accepts(const davit_code &code) const;
};

Status init(uint32_t *device_count);
Status deinit();
Status device_info(uint32_t index, davit_device_info *info);
Status device_accepts(uint32_t index, const davit_code *code);
Status device_open(uint32_t index, davit_device **device);
Status device_close(davit_device *device);

} // namespace davit::level_zero

struct davit_device {
  davit_device(const davit::level_zero::Gpu &gpu, ze_context_handle_t context);

  const davit::level_zero::Gpu &gpu;
  ze_context_handle_t context;
  const uint32_t flags; ///< davit_device_flags
  davit::level_zero::DeviceClock clock;
  // Timestamps make commands slower, so only timed queues use events that have them.
  davit::level_zero::EventPool plain_events;
  davit::level_zero::EventPool timed_events;
  davit::level_zero::EventPool ordering_events;
};
