// For `distribute parallel for simd`, Clang also demands that the loop over the teams' chunks be
// vectorised. Its body is a parallel region, so that always ends in a warning.
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace davit::cc {

void vectorise_no_loop_of_regions(Module &module) {
  Function *fork = module.getFunction("__kmpc_fork_call");
  if (!fork)
    return;
  DenseMap<Function *, SmallVector<BasicBlock *>> forks;
  for (User *user : fork->users())
    if (auto *call = dyn_cast<CallBase>(user))
      forks[call->getFunction()].push_back(call->getParent());
  for (const auto &[function, blocks] : forks) {
    const LoopInfo loops{DominatorTree(*function)};
    for (BasicBlock *block : blocks)
      if (const Loop *loop = loops.getLoopFor(block);
          loop && findOptionMDForLoop(loop, "llvm.loop.vectorize.enable"))
        loop->setLoopID(makePostTransformationMetadata(module.getContext(), loop->getLoopID(),
                                                       {"llvm.loop.vectorize."}, {}));
  }
}

} // namespace davit::cc
