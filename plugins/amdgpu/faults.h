// Queue errors and memory faults. ROCr reports them on a thread of its own, and the work that
// caused them never completes; so they mark the device as lost, and waits look for that mark.
#pragma once

#include "plugins/amdgpu/api.h"

#include <atomic>
#include <mutex>
#include <string>

namespace davit::amdgpu {

class Loss {
public:
  bool happened() const { return happened_.load(std::memory_order_acquire); }
  /// DAVIT_ERROR_DEVICE_LOST with the first reason given, or ok.
  Status status() const;
  /// `kernels` are those that were running, if any.
  void record(const std::string &reason, const std::vector<std::string> &kernels);

private:
  std::atomic<bool> happened_ = false;
  std::once_flag once_;
  std::string message_;
};

/// The callback for hsa_queue_create, whose data is the HardwareQueue.
void on_queue_error(hsa_status_t status, hsa_queue_t *source, void *queue);
/// The callback for hsa_amd_register_system_event_handler. It cannot be withdrawn, and so may run
/// after deinit if another library keeps ROCr open.
hsa_status_t on_system_event(const hsa_amd_event_t *event, void *unused);

} // namespace davit::amdgpu
