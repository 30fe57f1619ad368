// The host's own processors, offered as one or more devices.
#pragma once

#include "common/support/status.h"

struct davit_device {};

namespace davit::host_plugin {

Status load(const davit_host *host);
Status init(uint32_t *device_count);
Status device_info(uint32_t index, davit_device_info *info);
Status device_open(uint32_t index, davit_device **device);
Status device_close(davit_device *device);

/// No allocation larger than this could be used, even if the kernel granted it.
uint64_t memory_limit();

} // namespace davit::host_plugin
