// Code objects loaded on one GPU, and their kernels.
#pragma once

#include "plugins/amdgpu/api.h"
#include "plugins/amdgpu/code_object.h"

#include <map>

struct davit_kernel {
  davit::amdgpu::KernelMetadata metadata;
  uint64_t object = 0; ///< The address of its descriptor on the GPU.
  uint32_t private_bytes = 0;
};

/// It does not change after loading, so it needs no lock.
struct davit_module {
  davit_device &device;
  std::string bytes; ///< ROCr's reader borrows these for as long as the executable lives.
  hsa_code_object_reader_t reader{};
  hsa_executable_t executable{};
  std::map<std::string, davit_kernel, std::less<>> kernels;
};

namespace davit::amdgpu {

Status device_accepts(uint32_t index, const davit_code *code);
Status module_load(davit_device *device, const davit_code *code, davit_module **module);
Status module_unload(davit_module *module);
Status module_kernel(davit_module *module, const char *name, davit_kernel **kernel,
                     davit_kernel_info *info);
Status module_variable(davit_module *module, const char *name, void **address, size_t *size);

} // namespace davit::amdgpu
