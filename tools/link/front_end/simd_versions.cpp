// For an `if` clause on `simd`, Clang emits the loop twice: once to be vectorised, and once not to
// be. The second is right whatever the condition, and alone it has the form of any other loop.
//
//   if (c) simd_loop; else plain_loop;    =>    plain_loop;
#include "common/llvm/differences.h"
#include "tools/link/front_end/front_end.h"
#include "tools/link/ir/rewrite.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace davit {
namespace {

/// Nothing else makes Clang say false here: a pragma asks for a width of one.
std::optional<bool> is_to_be_vectorised(const BasicBlock &latch) {
  const MDNode *hint = findOptionMDForLoopID(
      latch.getTerminator()->getMetadata(LLVMContext::MD_loop), "llvm.loop.vectorize.enable");
  return hint ? std::optional(mdconst::extract<ConstantInt>(hint->getOperand(1))->isOne())
              : std::nullopt;
}

const Value *counter_of(const BasicBlock &latch) {
  for (const Instruction &instruction : reverse(latch))
    if (const auto *store = dyn_cast<StoreInst>(&instruction))
      return store->getPointerOperand();
  return nullptr;
}

void keep_plain_versions(Function &function) {
  SmallVector<BasicBlock *> plain;
  SmallDenseMap<const Value *, BasicBlock *> vectorised;
  for (BasicBlock &block : function)
    if (const std::optional<bool> wanted = is_to_be_vectorised(block); wanted == true)
      vectorised[counter_of(block)] = &block;
    else if (wanted == false && counter_of(block))
      plain.push_back(&block);
  if (plain.empty())
    return;
  const DominatorTree dominators(function);
  for (BasicBlock *latch : plain) {
    BasicBlock *twin = vectorised.lookup(counter_of(*latch));
    if (!twin || !dominators.isReachableFromEntry(twin) || !dominators.isReachableFromEntry(latch))
      continue;
    auto *choice =
        dyn_cast<CondBrInst>(dominators.findNearestCommonDominator(twin, latch)->getTerminator());
    if (choice && dominators.dominates(choice->getSuccessor(0), twin) &&
        dominators.dominates(choice->getSuccessor(1), latch))
      choice->setCondition(ConstantInt::getFalse(function.getContext()));
  }
  removeUnreachableBlocks(function);
}

} // namespace

void drop_second_simd_loops(Module &module) { for_each(module, keep_plain_versions); }

} // namespace davit
