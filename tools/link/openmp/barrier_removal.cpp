// A barrier orders the accesses before it against those after it. It is needless if there are none
// on one side, as far as the next barrier or the kernel's start or end.
#include "tools/link/openmp/teams.h"

#include <llvm/Analysis/ValueTracking.h>

using namespace llvm;

namespace davit {
namespace {

bool may_concern_others(const Instruction &instruction) {
  const Value *pointer = getLoadStorePointerOperand(&instruction);
  return instruction.mayReadOrWriteMemory() && !instruction.isLifetimeStartOrEnd() &&
         !reads_constant(instruction) &&
         !(pointer && isa<AllocaInst>(getUnderlyingObject(pointer)));
}

/// Whether every path from the barrier, in that direction, first meets another or an end.
bool has_nothing_beside(CallInst *barrier, bool backwards) {
  const auto beside = [&](Instruction *at) {
    return backwards ? at->getPrevNode() : at->getNextNode();
  };
  SmallPtrSet<BasicBlock *, 8> seen;
  SmallVector<std::pair<BasicBlock *, Instruction *>> paths{
      {barrier->getParent(), beside(barrier)}};
  const auto follow = [&](BasicBlock *block) {
    if (seen.insert(block).second)
      paths.emplace_back(block, backwards ? &block->back() : &block->front());
  };
  while (!paths.empty()) {
    auto [block, access] = paths.pop_back_val();
    while (access && !may_concern_others(*access))
      access = beside(access);
    if (access && (callee_name(access) != kBarrier || access == barrier))
      return false;
    if (!access && backwards)
      for_each(predecessors(block), follow);
    else if (!access)
      for_each(successors(block), follow);
  }
  return true;
}

} // namespace

void remove_needless_barriers(const Program &program, Function &kernel) {
  for (CallInst *barrier : calls_in(kernel, kBarrier))
    if ((has_nothing_beside(barrier, true) || has_nothing_beside(barrier, false)) &&
        program.apply(Optimisation::BarrierRemoval, kernel, nullptr))
      barrier->eraseFromParent();
}

} // namespace davit
