// ROCr gives one error code for every failure to start, and hides GPUs that it may not open. The
// device nodes tell which case it is.
#pragma once

#include "common/support/status.h"

#include <string>

namespace davit::amdgpu {

/// Whether the kernel's compute driver is present. `root` is the start of /dev and /sys.
bool has_kernel_driver(const std::string &root = "");
/// Fails, with the remedy, if the process may not open /dev/kfd or an AMD GPU's render node.
Status check_device_permissions(const std::string &root = "");

} // namespace davit::amdgpu
