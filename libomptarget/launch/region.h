// One `target` construct: map its data, launch its kernel, and unmap.
#pragma once

#include "libomptarget/device/device.h"
#include "libomptarget/launch/task_run.h"
#include "libomptarget/mapping/data_environment.h"
#include "libomptarget/support/clang_abi.h"

namespace davit {

/// `construct` has its device, which is prepared, and its region.
Status run_region(Construct &construct, const KernelArguments &arguments, MappingPolicy policy,
                  bool gpu_shape_only);
/// The same for a target task, without waiting. False, with nothing done, if it would have to.
Result<bool> queue_region(TaskRun &run, Construct &construct, const KernelArguments &arguments,
                          MappingPolicy policy, bool gpu_shape_only);

} // namespace davit
