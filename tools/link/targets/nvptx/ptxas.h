// Compiles PTX ahead of time, which spares a program's first run seconds in NVIDIA's driver.
#pragma once

#include "tools/link/ir/target.h"

namespace davit {

/// Empty if there is no ptxas, or none that knows the processor. The PTX then does alone.
std::string assemble_ptx(llvm::StringRef code, const Target &target);

} // namespace davit
