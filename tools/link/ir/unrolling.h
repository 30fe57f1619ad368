// Asks LLVM to unroll the loops of constant length that index a thread's own array. On a GPU the
// array can then live in registers, which is worth far more code than LLVM would allow.
#pragma once

#include <llvm/Transforms/Scalar/LoopPassManager.h>

namespace davit {

struct UnrollOverPrivateArrays : llvm::PassInfoMixin<UnrollOverPrivateArrays> {
  static llvm::PreservedAnalyses run(llvm::Loop &loop, llvm::LoopAnalysisManager &,
                                     llvm::LoopStandardAnalysisResults &analyses,
                                     llvm::LPMUpdater &);
};

struct Target;
/// bit_counts.cpp: runs before LLVM's optimiser.
void count_bit_loops(llvm::Function &function);
/// early_exits.cpp: runs after LLVM's optimiser.
void unroll_loops_with_early_exits(llvm::Function &function, const Target &target);

} // namespace davit
