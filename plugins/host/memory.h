// Device memory of every kind comes from the heap, so it is never the program's own variable.
#pragma once

#include "common/support/status.h"

namespace davit::host_plugin {

Status memory_allocate(davit_device *device, davit_memory_kind kind, size_t size, void **memory);
Status memory_free(davit_device *device, davit_memory_kind kind, void *memory);

} // namespace davit::host_plugin
