// Runs LLVM's optimiser, set up for device code.
#pragma once

#include "tools/link/ir/target.h"

#include <llvm/IR/Module.h>

namespace davit {

/// Turns variables into registers and drops dead branches, at little cost.
inline constexpr llvm::StringRef kTidy =
    "function(sroa<modify-cfg>,early-cse,instsimplify,simplifycfg)";

/// Lets alias analysis trace a kernel's pointers to its parameters.
inline constexpr llvm::StringRef kRecoverPointerCasts = "function(recover-pointer-casts)";

/// Runs LLVM's passes, named as for `opt -passes=`.
void run_passes(llvm::Module &module, const Target &target, const llvm::Twine &pipeline);
void run_passes(llvm::Function &function, const Target &target, const llvm::Twine &pipeline);

/// Hides everything but the kernels and the variables marked kOneCopy.
void internalise(llvm::Module &module);

/// Discards what no kernel uses, and then runs LLVM's -O3 pipeline without OpenMPOpt.
void optimise(llvm::Module &module, const Target &target);

} // namespace davit
