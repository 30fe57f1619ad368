// What a SPIR-V module asks of a device, read from its header and its list of capabilities.
#pragma once

#include "common/support/status.h"

#include <davit/plugin.h>

#include <cstdint>

namespace davit {

/// A version as a module's header stores it.
constexpr uint32_t spirv_version(uint32_t major, uint32_t minor) {
  return major << 16 | minor << 8;
}

/// Says why a device with these davit_device_flags, which reads SPIR-V up to `newest_version`,
/// cannot take `code`. Drivers report the same faults obscurely, or crash on them.
Status check_spirv(const davit_code &code, uint32_t device_flags, uint32_t newest_version);

} // namespace davit
