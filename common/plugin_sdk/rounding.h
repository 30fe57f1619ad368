// Whether a driver must be asked to round single-precision quotients and square roots correctly.
#pragma once

#include "common/formats/spirv_module.h"

namespace davit {

/// OpenCL and Level Zero allow those an error of a few units unless the build asks otherwise, and
/// Intel's compiler then rounds all of a module's correctly, even those marked as fast math. So
/// this is true only if the module has one that is not under -ffast-math.
bool needs_correct_rounding(const SpirvModule &module);

} // namespace davit
