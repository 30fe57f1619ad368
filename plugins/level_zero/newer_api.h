// The parts of Level Zero that are newer than the oldest headers we build with (loader 1.8).
#pragma once

#include <level_zero/ze_api.h>

#include <cstdint>

namespace davit::level_zero {

/// ze_init_driver_type_desc_t of specification 1.10, asking for GPUs.
struct GpuDriverRequest {
  uint32_t stype = 0x00020021;
  const void *next = nullptr;
  uint32_t flags = 1;
};

/// ZE_COMMAND_QUEUE_FLAG_IN_ORDER. A driver that does not know it ignores it.
inline constexpr ze_command_queue_flags_t kInOrder = 1 << 1;

using InitDrivers = ze_result_t (*)(uint32_t *count, ze_driver_handle_t *drivers,
                                    GpuDriverRequest *request);
using CheckIsLoaderInTearDown = bool (*)();

} // namespace davit::level_zero
