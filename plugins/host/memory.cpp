#include "plugins/host/memory.h"

#include "common/support/text.h"
#include "plugins/host/devices.h"

#include <cstdlib>

namespace davit::host_plugin {

Status memory_allocate(davit_device * /*device*/, davit_memory_kind /*kind*/, size_t size,
                       void **memory) {
  if (size <= memory_limit() && posix_memalign(memory, DAVIT_MEMORY_ALIGNMENT, size) == 0)
    return {};
  return failure(DAVIT_ERROR_OUT_OF_MEMORY,
                 "out of memory: the host cannot give %s of its %s; map less data at a time",
                 readable_bytes(size).c_str(), readable_bytes(memory_limit()).c_str());
}

Status memory_free(davit_device * /*device*/, davit_memory_kind /*kind*/, void *memory) {
  std::free(memory);
  return {};
}

} // namespace davit::host_plugin
