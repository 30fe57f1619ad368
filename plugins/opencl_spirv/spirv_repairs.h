// Rewrites a module, as it is loaded, around the faults of one driver or another.
#pragma once

#include <davit/plugin.h>

#include <string>

namespace davit::opencl {

using SpirvRepair = std::string (*)(const davit_code &code);

/// called_atomics.cpp: for PoCL's CUDA back end. The calls are relaxed, and it has no fences.
std::string with_atomics_as_calls(const davit_code &code);
/// guarded_loads.cpp: for Mesa's llvmpipe.
std::string with_guarded_loads(const davit_code &code);

} // namespace davit::opencl
