// Modules from PTX or cubins. A davit_kernel is a CUfunction.
#pragma once

#include "plugins/cuda/devices.h"

struct davit_module {
  davit_device &device;
  CUmodule handle;
};

namespace davit::cuda {

Status module_load(davit_device *device, const davit_code *code, davit_module **module);
Status module_unload(davit_module *module);
Status module_kernel(davit_module *module, const char *name, davit_kernel **kernel,
                     davit_kernel_info *info);
Status module_variable(davit_module *module, const char *name, void **address, size_t *size);

} // namespace davit::cuda
