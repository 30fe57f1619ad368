// Large copies from and to pageable memory. A driver's own path for them reaches a fraction of
// the bus, because one thread's memcpy is slower than the bus is. Here several threads each fill
// one pinned buffer while the device empties another.
#pragma once

#include "libomptarget/device/memory.h"

#include <memory>
#include <mutex>
#include <vector>

namespace davit {

class CopyPipeline {
public:
  CopyPipeline(DriverHandle driver, DeviceMemory &memory, const char *device_name);
  ~CopyPipeline();

  /// Returns when the copy is complete.
  Status copy(davit_copy_kind kind, char *to, const char *from, size_t size);
  /// Frees the buffers and queues that no copy is using.
  void trim();

private:
  class Lane;
  Result<std::unique_ptr<Lane>> take_lane();

  const DriverHandle driver_;
  DeviceMemory &memory_;
  const char *const device_name_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Lane>> idle_lanes_;
};

} // namespace davit
