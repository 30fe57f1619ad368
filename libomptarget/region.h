// One `target` construct: map its data, launch its kernel, and unmap.
#pragma once

#include "libomptarget/abi.h"
#include "libomptarget/device/device.h"
#include "libomptarget/mapping/data_environment.h"

namespace davit {

/// `construct` has its device, which is prepared, and its region.
Status run_region(Construct &construct, const KernelArguments &arguments, MappingPolicy policy,
                  bool gpu_shape_only);

} // namespace davit
