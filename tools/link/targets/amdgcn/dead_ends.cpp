// The lanes of a wave leave a loop or a kernel only together, so a lane on its way to fail would
// wait for the others, who may wait for its lock. This keeps each failure on the common path, where
// it runs at once.
#include "tools/link/ir/calls.h"
#include "tools/link/targets/amdgcn/amdgcn.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace davit {
namespace {

using Blocks = SetVector<BasicBlock *>;

Blocks blocks_that_can_return(Function &function) {
  Blocks found;
  for (BasicBlock &block : function)
    if (isa<ReturnInst>(block.getTerminator()))
      found.insert(&block);
  for (size_t i = 0; i < found.size(); ++i)
    found.insert_range(predecessors(found[i]));
  return found;
}

/// Gives `from` its own copy of the dead end at `first`, which seems to go on to `onward`.
void rejoin(BasicBlock *from, BasicBlock *first, BasicBlock *onward) {
  Blocks dead_end;
  dead_end.insert(first);
  for (size_t i = 0; i < dead_end.size(); ++i)
    dead_end.insert_range(successors(dead_end[i]));
  ValueToValueMapTy copy_of;
  SmallVector<BasicBlock *> copies;
  for (BasicBlock *block : dead_end)
    copy_of[block] = copies.emplace_back(CloneBasicBlock(block, copy_of, "", from->getParent()));
  remapInstructionsInBlocks(copies, copy_of);
  for (PHINode &phi : first->phis())
    phi.removeIncomingValueIf([&](unsigned i) { return phi.getIncomingBlock(i) == from; }, false);
  from->getTerminator()->replaceSuccessorWith(first, copies.front());
  for (BasicBlock *copy : copies) {
    for (PHINode &phi : copy->phis())
      phi.removeIncomingValueIf(
          [&](unsigned i) { return !is_contained(predecessors(copy), phi.getIncomingBlock(i)); });
    if (!isa<UnreachableInst>(copy->getTerminator()))
      continue;
    copy->getTerminator()->eraseFromParent();
    IRBuilder<>(copy).CreateBr(onward);
    for (PHINode &phi : onward->phis())
      phi.addIncoming(phi.getIncomingValueForBlock(from), copy);
  }
}

void rejoin_dead_ends(Function &function) {
  const Blocks returning = blocks_that_can_return(function);
  const auto returns = [&](BasicBlock *block) { return returning.contains(block); };
  for (BasicBlock *block : returning) {
    const Blocks next(succ_begin(block), succ_end(block));
    // A bare `unreachable` is a case that cannot happen, not a failure.
    for (BasicBlock *dead_end : next)
      if (!returns(dead_end) && !isa<UnreachableInst>(dead_end->getFirstNonPHIOrDbg()))
        rejoin(block, dead_end, *find_if(next, returns));
  }
  removeUnreachableBlocks(function);
}

} // namespace

void fail_without_delay(Module &module) {
  Function *end = Intrinsic::getDeclarationIfExists(&module, Intrinsic::amdgcn_endpgm);
  if (!end)
    return;
  // The same instruction, but the back end does not know that it ends the wave.
  InlineAsm *hidden_end = InlineAsm::get(end->getFunctionType(), "s_endpgm", "~{memory}", true);
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.removeFnAttr(Attribute::NoReturn);
    for (CallInst *call : calls_in(function, [](Function *) { return true; })) {
      call->removeFnAttr(Attribute::NoReturn);
      if (call->getCalledFunction() == end)
        call->setCalledOperand(hidden_end);
    }
  }
  for (Function &function : module)
    if (!function.isDeclaration())
      rejoin_dead_ends(function);
}

} // namespace davit
