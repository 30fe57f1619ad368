#include "plugins/level_zero/memory.h"

#include "common/support/text.h"
#include "plugins/level_zero/devices.h"

#include <algorithm>

namespace davit::level_zero {
namespace {

Status allocate(davit_device &device, davit_memory_kind kind, size_t size, void **memory) {
  const Gpu &gpu = device.gpu;
  // The ordinary limit is 4 GiB or less on many GPUs, whatever their memory.
  const ze_relaxed_allocation_limits_exp_desc_t relaxed{
      .stype = ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC,
      .flags = ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE};
  const bool is_large = size > gpu.properties.maxMemAllocSize;
  if (is_large && !gpu.driver->relaxes_allocation_limit)
    return failure(DAVIT_ERROR_OUT_OF_MEMORY,
                   "the driver allows at most %s in one allocation; update the driver",
                   readable_bytes(gpu.properties.maxMemAllocSize).c_str());
  const void *extension = is_large ? &relaxed : nullptr;
  const ze_device_mem_alloc_desc_t on_device{ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC, extension};
  ze_host_mem_alloc_desc_t on_host{ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
  constexpr size_t kAlignment = DAVIT_MEMORY_ALIGNMENT;

  if (kind == DAVIT_MEMORY_HOST) {
    on_host.pNext = extension;
    return ZE_CALL(zeMemAllocHost, device.context, &on_host, size, kAlignment, memory);
  }
  if (kind == DAVIT_MEMORY_DEVICE)
    return ZE_CALL(zeMemAllocDevice, device.context, &on_device, size, kAlignment, gpu.handle,
                   memory);
  if (!(gpu.access.sharedSingleDeviceAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_RW))
    return failure(DAVIT_ERROR_UNSUPPORTED, "the device has no shared memory");
  return ZE_CALL(zeMemAllocShared, device.context, &on_device, &on_host, size, kAlignment,
                 gpu.handle, memory);
}

} // namespace

Status memory_allocate(davit_device *device, davit_memory_kind kind, size_t size, void **memory) {
  size = std::max<size_t>(size, 1); // Level Zero refuses an empty allocation.
  void *address = nullptr;
  DAVIT_TRY(allocate(*device, kind, size, &address));
  // The driver backs device memory only when it becomes resident. Doing that now reports a full
  // device here, where the runtime can free its pools and retry, and not at some later launch.
  // Other failures do not matter, as kernels declare indirect access anyway.
  if (kind == DAVIT_MEMORY_DEVICE) {
    Status status =
        ZE_CALL(zeContextMakeMemoryResident, device->context, device->gpu.handle, address, size);
    if (status.is(DAVIT_ERROR_OUT_OF_MEMORY)) {
      status.also(memory_free(device, kind, address));
      return status;
    }
  }
  device->gpu.driver->allocations.add(kind, address, size);
  *memory = address;
  return {};
}

Status memory_free(davit_device *device, davit_memory_kind /*kind*/, void *memory) {
  device->gpu.driver->allocations.remove(memory);
  // Intel's driver may wait here for kernels that could reach the memory indirectly.
  return api.is_gone() ? Status() : ZE_CALL_THAT(WAITS, zeMemFree, device->context, memory);
}

} // namespace davit::level_zero
