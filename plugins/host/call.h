// Calls a kernel's function, with any number of arguments, as the first thread of a device.
#pragma once

#include "plugins/host/module.h"

namespace davit::host_plugin {

Status call_kernel(const davit_kernel &kernel, const davit_launch &launch);

} // namespace davit::host_plugin
