// Device, host and shared allocations.
#pragma once

#include "common/support/status.h"

#include <davit/plugin.h>

namespace davit::level_zero {

Status memory_allocate(davit_device *device, davit_memory_kind kind, size_t size, void **memory);
Status memory_free(davit_device *device, davit_memory_kind kind, void *memory);

} // namespace davit::level_zero
