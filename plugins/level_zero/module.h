// Modules built from SPIR-V or taken from the kernel cache, with their kernels and variables.
#pragma once

#include "common/plugin_sdk/address_use.h"
#include "plugins/level_zero/api.h"

#include <array>
#include <map>
#include <mutex>
#include <string>

namespace davit::level_zero {

/// One of the driver's kernel objects. Arguments and group size are its state, which a launch
/// copies as it is appended.
struct KernelObject {
  ze_kernel_handle_t handle = nullptr;
  std::array<uint32_t, 3> group_size{};
};

} // namespace davit::level_zero

struct davit_kernel {
  const davit_module *module = nullptr;
  const char *name = nullptr;
  uint32_t parameter_count = 0;
  uint32_t max_group_size = 0;
  uint32_t group_memory_bytes = 0;
  uint64_t private_bytes = 0;
  davit::AddressUse address_use;

  /// Held from prepare_launch until the launch is appended.
  std::mutex mutex;
  /// With DAVIT_DEVICE_MIGRATES_WHOLE, only the second declares that it reaches shared memory,
  /// since Intel's driver lets no object take that back. It is made at its first launch.
  davit::level_zero::KernelObject usual;
  davit::level_zero::KernelObject migrating;
};

struct davit_module {
  davit_device *device = nullptr;
  ze_module_handle_t handle = nullptr;
  std::map<std::string, davit::AddressUse> address_uses;
  std::mutex mutex;
  std::map<std::string, davit_kernel> kernels;
};

namespace davit::level_zero {

Status module_load(davit_device *device, const davit_code *code, davit_module **module);
Status module_unload(davit_module *module);
Status module_kernel(davit_module *module, const char *name, davit_kernel **kernel,
                     davit_kernel_info *info);
Status module_variable(davit_module *module, const char *name, void **address, size_t *size);

/// Stores a launch's arguments and group size in an object of the kernel, whose mutex the caller
/// holds.
Result<ze_kernel_handle_t> prepare_launch(davit_kernel &kernel, const davit_launch &launch,
                                          bool migrates_shared_memory);

} // namespace davit::level_zero
