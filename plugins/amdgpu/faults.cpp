#include "plugins/amdgpu/faults.h"

#include "common/support/text.h"
#include "plugins/amdgpu/devices.h"

#include <cinttypes>

namespace davit::amdgpu {
namespace {

/// HSA_AMD_GPU_HW_EXCEPTION_EVENT of ROCr 6. Its details start with the agent, as a fault's do.
constexpr int kGpuReset = 1;

std::string describe_fault(const hsa_amd_gpu_memory_fault_info_t &fault) {
  constexpr std::pair<uint32_t, const char *> kReasons[] = {
      {HSA_AMD_MEMORY_FAULT_DRAMECC | HSA_AMD_MEMORY_FAULT_SRAMECC, "an ECC error"},
      {HSA_AMD_MEMORY_FAULT_HANG, "the GPU hung"},
      {HSA_AMD_MEMORY_FAULT_READ_ONLY, "a write to read-only memory"},
      {HSA_AMD_MEMORY_FAULT_NX, "a jump into data"}};
  const char *reason = "not mapped on the GPU; look for a missing map or an index out of bounds";
  for (const auto &[bits, text] : kReasons)
    if (fault.fault_reason_mask & bits)
      reason = text;
  return formatted("memory fault near address %#" PRIx64 " (%s)", fault.virtual_address, reason);
}

std::string describe_queue_error(hsa_status_t status) {
  switch (int{status}) {
  case HSA_STATUS_ERROR_EXCEPTION:
    return "a trap";
  case HSA_STATUS_ERROR_MEMORY_APERTURE_VIOLATION:
    return "an access outside all memory (a wild pointer, or a stack that needs a larger "
           "LIBOMPTARGET_STACK_SIZE)";
  case HSA_STATUS_ERROR_OUT_OF_RESOURCES:
    return "no GPU memory left for stacks (free some, or lower LIBOMPTARGET_STACK_SIZE)";
  default:
    return describe(status);
  }
}

} // namespace

Status Loss::status() const {
  return happened() ? failure(DAVIT_ERROR_DEVICE_LOST, "%s", message_.c_str()) : Status();
}

void Loss::record(const std::string &reason, const std::vector<std::string> &kernels) {
  std::call_once(once_, [&] {
    message_ = kernels.empty() ? reason : "kernel " + joined(kernels, " or ") + ": " + reason;
    happened_.store(true, std::memory_order_release);
  });
}

void on_queue_error(hsa_status_t status, hsa_queue_t *, void *queue) {
  auto &source = *static_cast<HardwareQueue *>(queue);
  std::vector<std::string> kernels;
  source.name_running_kernel(kernels);
  source.device().loss.record(describe_queue_error(status), kernels);
}

hsa_status_t on_system_event(const hsa_amd_event_t *event, void *) {
  const int type = event->event_type;
  if (type != HSA_AMD_GPU_MEMORY_FAULT_EVENT && type != kGpuReset)
    return HSA_STATUS_ERROR;
  bool ours = false;
  const std::scoped_lock lock(driver().mutex);
  for (davit_device *device : driver().open_devices) {
    if (device->gpu.agent.handle != event->memory_fault.agent.handle)
      continue;
    const std::vector<std::string> kernels = device->queues.running_kernels();
    ours |= !kernels.empty();
    device->loss.record(
        type == kGpuReset ? "the GPU was reset" : describe_fault(event->memory_fault), kernels);
  }
  // Otherwise ROCr reports it and aborts, as it would without Davit.
  return ours ? HSA_STATUS_SUCCESS : HSA_STATUS_ERROR;
}

} // namespace davit::amdgpu
