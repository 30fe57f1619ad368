// The parts of link_libraries.
#pragma once

#include "tools/link/ir/target.h"

#include <llvm/IR/Module.h>

namespace davit {

/// variadic_calls.cpp: the calls of printf and its kin.
void pack_library_calls(llvm::Module &module);
/// variadic_calls.cpp: the program's own variadic functions, where no back end of LLVM does that.
void pack_variadic_functions(llvm::Module &module);

/// math_calls.cpp
void call_library_for_intrinsics(llvm::Module &module, const Target &target);

} // namespace davit
