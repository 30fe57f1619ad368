// What a device's SPIR-V compiler can be given, by what it reports and by what is known of its
// driver.
#pragma once

#include "plugins/opencl_spirv/devices.h"
#include "plugins/opencl_spirv/properties.h"

namespace davit::opencl {

void find_spirv_features(Description &device, const Properties &properties);

} // namespace davit::opencl
