// The driver may wait for running kernels in any of these calls.
#include "plugins/cuda/memory.h"

#include "common/support/text.h"

#include <algorithm>

namespace davit::cuda {
namespace {

Status allocate(davit_memory_kind kind, size_t size, void **memory) {
  if (kind == DAVIT_MEMORY_HOST)
    return CU_CALL(WAITS, cuMemHostAlloc, memory, size,
                   CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP);
  CUdeviceptr address = 0;
  DAVIT_TRY(kind == DAVIT_MEMORY_SHARED
                ? CU_CALL(WAITS, cuMemAllocManaged, &address, size, CU_MEM_ATTACH_GLOBAL)
                : CU_CALL(WAITS, cuMemAlloc, &address, size));
  *memory = plain_pointer(address);
  return {};
}

} // namespace

Status memory_allocate(davit_device *device, davit_memory_kind kind, size_t size, void **memory) {
  const uint64_t capacity = device->description.info.memory_bytes;
  if (kind == DAVIT_MEMORY_DEVICE && size > capacity)
    return failure(DAVIT_ERROR_OUT_OF_MEMORY, "cannot allocate %s on a device that has %s",
                   readable_bytes(size).c_str(), readable_bytes(capacity).c_str());
  const CurrentContext current(*device);
  DAVIT_TRY(current.status());
  Status status = allocate(kind, std::max<size_t>(size, 1), memory);
  if (!status.ok())
    return std::move(status).within("cannot allocate " + readable_bytes(size));
  if (kind == DAVIT_MEMORY_HOST)
    device->download_kernel.add_destination(*memory, size);
  return {};
}

Status memory_free(davit_device *device, davit_memory_kind kind, void *memory) {
  if (kind == DAVIT_MEMORY_HOST)
    device->download_kernel.remove_destination(memory);
  const CurrentContext current(*device);
  return kind == DAVIT_MEMORY_HOST ? CU_CALL(WAITS, cuMemFreeHost, memory)
                                   : CU_CALL(WAITS, cuMemFree, device_pointer(memory));
}

Status memory_pin(davit_device *device, void *memory, size_t size) {
  const CurrentContext current(*device);
  DAVIT_TRY(current.status());
  constexpr unsigned kFlags = CU_MEMHOSTREGISTER_PORTABLE | CU_MEMHOSTREGISTER_DEVICEMAP;
  Status status = CU_CALL(WAITS, cuMemHostRegister, memory, size, kFlags);
  // Pages that the host cannot write need a flag of their own.
  if (!status.ok() && CU_CODE(WAITS, cuMemHostRegister, memory, size,
                              kFlags | CU_MEMHOSTREGISTER_READ_ONLY) == CUDA_SUCCESS)
    return {};
  return status;
}

Status memory_unpin(davit_device *device, void *memory) {
  const CurrentContext current(*device);
  return CU_CALL(WAITS, cuMemHostUnregister, memory);
}

} // namespace davit::cuda
