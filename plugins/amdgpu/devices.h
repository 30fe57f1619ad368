// ROCr's start and end, and open devices.
#pragma once

#include "plugins/amdgpu/agents.h"
#include "plugins/amdgpu/faults.h"
#include "plugins/amdgpu/hardware_queue.h"
#include "plugins/amdgpu/held_copies.h"
#include "plugins/amdgpu/memory.h"

/// Once `loss` has happened, stopped work may still name any of the device's objects, and copy
/// engines may wait for ever. So its objects are no longer released, and ROCr is left open.
struct davit_device {
  explicit davit_device(const davit::amdgpu::Gpu &gpu)
      : gpu(gpu), arguments(gpu.argument_pool, gpu.agent), staging(gpu.host_pool, gpu.agent),
        queues(*this) {}

  const davit::amdgpu::Gpu &gpu;
  davit::amdgpu::Loss loss;
  davit::amdgpu::SignalPool signals;
  davit::amdgpu::BlockPool arguments;
  davit::amdgpu::BlockPool staging;
  davit::amdgpu::HardwareQueues queues;
  davit::amdgpu::CopyHolder copies;
  davit::amdgpu::OwnAllocations allocations;
};

namespace davit::amdgpu {

struct Driver {
  bool started = false;
  std::string version;
  uint64_t ticks_per_second = 0;
  std::vector<Gpu> gpus;
  PinnedRanges pinned;
  std::mutex grants; ///< Held from reading an allocation's agents to replacing them.
  std::mutex mutex;  ///< Guards `open_devices`, in which a lost device stays.
  std::vector<davit_device *> open_devices;
};

Driver &driver();

Status init(uint32_t *device_count);
Status deinit();
Status device_info(uint32_t index, davit_device_info *info);
Status device_open(uint32_t index, davit_device **device);
Status device_close(davit_device *device);

} // namespace davit::amdgpu
