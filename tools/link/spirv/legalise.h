// Rewrites optimised IR into the small subset that LLVM's SPIR-V back end translates correctly and
// that every driver accepts.
#pragma once

#include "tools/link/target.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace davit {

/// SPIR-V has no call stack.
Status refuse_recursion(llvm::Module &module);

/// Runs all the steps below, and then refuses whatever is not known to work.
Status legalise_for_spirv(llvm::Module &module, const Target &target);

/// The davit_device_flags that a legalised kernel needs.
uint32_t spirv_needs(const llvm::Function &kernel);

/// Whether the back end turns calls of this undefined function into instructions.
bool is_spirv_builtin(const llvm::Function &function);

/// Whether SPIR-V has an integer of this width.
inline bool is_native_width(unsigned bits) {
  return bits == 8 || bits == 16 || bits == 32 || bits == 64;
}

/// intrinsics.cpp: spells out all intrinsics but those of `is_native_intrinsic`.
void expand_intrinsics(llvm::Function &function);
bool is_native_intrinsic(llvm::Intrinsic::ID id);

/// composites.cpp: leaves no struct or array in a register, and only vectors that SPIR-V has.
void split_aggregates(llvm::Function &function);
void scalarise_vectors(llvm::Module &module, const Target &target);

/// integers.cpp: leaves only integers of native widths, and i1 only as a truth value.
void legalise_integers(llvm::Function &function);

/// memory.cpp: makes memory untyped and pointers generic, and then as specific as can be proved.
void legalise_pointers(llvm::Module &module, const Target &target);
/// memory.cpp: leaves only the atomic operations that SPIR-V has, on 32- and 64-bit integers.
void simplify_atomics(llvm::Function &function);
/// memory.cpp: turns those into built-in calls, because the back end forgets their ordering.
void call_atomic_builtins(llvm::Function &function);

} // namespace davit
