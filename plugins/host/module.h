// A host image is a shared library. Each load gets its own copy of the library's variables.
#pragma once

#include "common/support/status.h"
#include "plugins/host/libomp.h"

struct davit_kernel {
  void *function;
  const davit::host_plugin::Libomp *libomp; ///< Null if the image never calls it.
};

namespace davit::host_plugin {

Status device_accepts(uint32_t index, const davit_code *code);
Status module_load(davit_device *device, const davit_code *code, davit_module **module);
Status module_unload(davit_module *module);
Status module_kernel(davit_module *module, const char *name, davit_kernel **kernel,
                     davit_kernel_info *info);
Status module_variable(davit_module *module, const char *name, void **address, size_t *size);

} // namespace davit::host_plugin
