// The parts of link_libraries.
#pragma once

#include "tools/link/ir/target.h"

#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

namespace davit {

/// variadic_calls.cpp: the calls of printf and its kin.
void pack_library_calls(llvm::Module &module);
/// variadic_calls.cpp: the program's own variadic functions, where no back end of LLVM does that.
void pack_variadic_functions(llvm::Module &module);

/// wide_atomics.cpp, once the device runtime is linked.
void lower_wide_atomics(llvm::Module &module);
/// wide_atomics.cpp: makes a loop around a compare-and-exchange of integers.
void update_by_exchange(llvm::AtomicRMWInst *update);

/// math_calls.cpp
void call_library_for_intrinsics(llvm::Module &module, const Target &target);

// cheaper_math.cpp

bool is_all_fast_math(llvm::Module &module);
/// Before the C library is linked.
void choose_math_functions(llvm::Module &module, const Target &target);
/// After that, and until release_math_functions.
void hold_math_functions(llvm::Module &module);

} // namespace davit
