// The stages from Clang's bitcode to a device image.
#pragma once

#include "tools/link/targets/back_end.h"

namespace davit {

/// Returns the encoded image of a program's device code, which is already linked into one module.
Result<std::string> build_image(llvm::Module &program, const BackEnd &back_end);

} // namespace davit
