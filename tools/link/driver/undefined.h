// Reports what device code uses and nobody defines.
#pragma once

#include "tools/link/targets/back_end.h"

namespace davit {

Status check_everything_is_defined(const llvm::Module &module, const BackEnd &back_end);

} // namespace davit
