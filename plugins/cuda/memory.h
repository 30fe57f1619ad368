// Device, pinned and managed memory.
#pragma once

#include "plugins/cuda/devices.h"

namespace davit::cuda {

Status memory_allocate(davit_device *device, davit_memory_kind kind, size_t size, void **memory);
Status memory_free(davit_device *device, davit_memory_kind kind, void *memory);
Status memory_pin(davit_device *device, void *memory, size_t size);
Status memory_unpin(davit_device *device, void *memory);

} // namespace davit::cuda
