// ROCr gives one error code for every failure to start, and hides GPUs that it may not open. The
// device nodes tell which case it is.
#pragma once

#include "common/support/status.h"

#include <string>
#include <vector>

namespace davit::amdgpu {

/// Whether the kernel's compute driver is present. `root` is the start of /dev and /sys.
bool has_kernel_driver(const std::string &root = "");
/// Fails, with the remedy, if the process may not open /dev/kfd or an AMD GPU's render node.
Status check_device_permissions(const std::string &root = "");

struct AbsentGpu {
  std::string processor;
  std::string reason; ///< With the remedy.
};

/// The GPUs that the kernel lists and ROCr does not. `offered` are the processors of ROCr's.
std::vector<AbsentGpu> find_absent_gpus(const std::vector<std::string> &offered,
                                        const std::string &root = "");

} // namespace davit::amdgpu
