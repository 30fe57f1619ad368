// One `target` construct: map its data, launch its kernel, and unmap.
#pragma once

#include "libomptarget/device/device.h"
#include "libomptarget/mapping/data_environment.h"
#include "libomptarget/support/clang_abi.h"

namespace davit {

/// `construct` has its device, which is prepared, and its region. A deferred region may leave
/// its ending to the next task, which calls `settle` unless it is a region on the same device.
Status run_region(Construct &construct, const KernelArguments &arguments, MappingPolicy policy,
                  bool gpu_shape_only, void (*settle)(Inheritance *));
/// Waits for the regions, and ends them.
Status finish_regions(Construct &construct, const UnfinishedRegions &regions, MappingPolicy policy);

} // namespace davit
