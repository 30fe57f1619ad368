// Programs and their kernels.
#pragma once

#include "plugins/opencl_spirv/devices.h"

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

struct davit_kernel {
  cl_kernel handle = nullptr;
  /// Read before any launch, as the driver later counts group memory from arguments too.
  davit_kernel_info info{};
  /// OpenCL keeps arguments in the kernel, so this is held from setting them until the enqueue.
  std::mutex mutex;
  /// What the driver holds for each 64-bit parameter: loops repeat most of their arguments.
  std::vector<std::optional<uint64_t>> arguments;
  davit::opencl::DeclaredMemory declared_memory;
  davit::AddressUse address_use;
};

struct davit_module {
  davit_device &device;
  cl_program program;
  std::map<std::string, davit::AddressUse> address_uses; ///< Empty where the device needs none.
  std::mutex mutex;
  std::map<std::string, davit_kernel> kernels;
};

namespace davit::opencl {

Status module_load(davit_device *device, const davit_code *code, davit_module **module);
Status module_unload(davit_module *module);
Status module_kernel(davit_module *module, const char *name, davit_kernel **kernel,
                     davit_kernel_info *info);

} // namespace davit::opencl
