// Modules built from SPIR-V or taken from the kernel cache, with their kernels and variables.
#pragma once

#include "plugins/level_zero/api.h"

#include <array>
#include <map>
#include <mutex>
#include <string>

struct davit_kernel {
  ze_kernel_handle_t handle = nullptr;
  uint32_t parameter_count = 0;
  uint32_t max_group_size = 0;
  uint32_t group_memory_bytes = 0;
  uint64_t private_bytes = 0;

  /// Arguments and group size are state of the handle, which a launch copies as it is appended.
  /// This is held from setting the first of them until then.
  std::mutex mutex;
  std::array<uint32_t, 3> group_size{};
};

struct davit_module {
  davit_device *device = nullptr;
  ze_module_handle_t handle = nullptr;
  std::mutex mutex;
  std::map<std::string, davit_kernel> kernels;
};

namespace davit::level_zero {

Status module_load(davit_device *device, const davit_code *code, davit_module **module);
Status module_unload(davit_module *module);
Status module_kernel(davit_module *module, const char *name, davit_kernel **kernel,
                     davit_kernel_info *info);
Status module_variable(davit_module *module, const char *name, void **address, size_t *size);

/// Stores a launch's arguments and group size in the kernel, whose mutex the caller holds.
Status prepare_launch(davit_kernel &kernel, const davit_launch &launch);

} // namespace davit::level_zero
