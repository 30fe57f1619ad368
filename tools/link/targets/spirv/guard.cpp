// PoCL 7 puts barriers of its own into loops that it knows all threads to run alike, and then
// miscompiles those that are under a condition: code before the loop runs twice. So the code
// between a kernel's barriers goes under a test that always holds, but that PoCL cannot see
// through.
#include "tools/link/ir/named_pass.h"
#include "tools/link/ir/optimise.h"
#include "tools/link/ir/rewrite.h"
#include "tools/link/targets/spirv/legalise.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopUtils.h>
#include <llvm/Transforms/Utils/SSAUpdater.h>

using namespace llvm;

namespace davit {
namespace {

/// The barriers, in order, and then the return.
std::vector<Instruction *> stretch_ends(Function &kernel) {
  std::vector<Instruction *> ends;
  for (BasicBlock *block : ReversePostOrderTraversal(&kernel))
    for (Instruction &instruction : *block)
      if (const auto *call = dyn_cast<CallInst>(&instruction);
          isa<ReturnInst>(instruction) ||
          (call && call->getCalledOperand()->getName().contains("ControlBarrier")))
        ends.push_back(&instruction);
  return ends;
}

/// A GPU's compiler knows that a thread's number has 16 bits, and drops the test.
Value *always_true(IRBuilder<> &builder) {
  const FunctionCallee thread_id = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      "_Z12get_local_idj", builder.getInt64Ty(), builder.getInt32Ty());
  return builder.CreateICmpULT(builder.CreateCall(thread_id, builder.getInt32(0)),
                               builder.getInt64(1 << 16));
}

void guard(Instruction *first, Instruction *end) {
  BasicBlock *before = first->getParent();
  BasicBlock *stretch = SplitBlock(before, first);
  BasicBlock *after = SplitBlock(end->getParent(), end);
  before->getTerminator()->eraseFromParent();
  IRBuilder<> builder(before);
  builder.CreateCondBr(always_true(builder), stretch, after);
}

/// Gives a phi to each value that is used beyond its guard.
void repair_uses(Function &kernel) {
  const DominatorTree tree(kernel);
  for (Instruction *definition : all_of_kind(kernel)) {
    SSAUpdater updater;
    updater.Initialize(definition->getType(), "guarded");
    updater.AddAvailableValue(definition->getParent(), definition);
    for (Use *use : to_vector(make_pointer_range(definition->uses())))
      if (!tree.dominates(definition, *use))
        updater.RewriteUse(*use);
  }
}

const NamedPass kGuard("spirv-guard", [](Module &module, const Target &) {
  guard_against_added_barriers(module);
  return Status();
});

} // namespace

void give_loops_one_entry(Function &function, const Target &target) {
  const SmallPtrSet<BasicBlock *, 32> old_blocks(from_range, make_pointer_range(function));
  run_passes(function, target, "fix-irreducible");
  if (function.size() == old_blocks.size())
    return;
  // If several blocks led into a new header, PoCL's optimiser could merge the end of one with the
  // end of the loop's body, and so make a second entry. It cannot remove a block with this store.
  DominatorTree tree(function);
  LoopInfo loops(tree);
  IRBuilder<> builder(&*function.getEntryBlock().begin());
  Value *slot = builder.CreateAlloca(builder.getInt32Ty());
  for (Loop *loop : loops.getLoopsInPreorder()) {
    if (old_blocks.contains(loop->getHeader()))
      continue;
    BasicBlock *way_in = loop->getLoopPreheader();
    way_in = way_in ? way_in : InsertPreheaderForLoop(loop, &tree, &loops, nullptr, false);
    builder.SetInsertPoint(way_in->getTerminator());
    builder.CreateStore(builder.getInt32(0), slot, /*isVolatile=*/true);
  }
}

void leave_by_one_exit(Function &kernel) {
  std::vector<Instruction *> exits = all_of_kind(kernel);
  erase_if(exits, [](Instruction *each) { return !isa<ReturnInst, UnreachableInst>(each); });
  if (exits.size() == 1)
    ReplaceInstWithInst(exits.front(), ReturnInst::Create(kernel.getContext()));
  if (exits.size() <= 1)
    return;
  BasicBlock *last = BasicBlock::Create(kernel.getContext(), "exit", &kernel);
  ReturnInst::Create(kernel.getContext(), last);
  for (Instruction *exit : exits) {
    IRBuilder<>(exit).CreateBr(last);
    exit->eraseFromParent();
  }
}

void guard_against_added_barriers(Module &module) {
  for (Function *kernel : defined_functions(module)) {
    if (!is_kernel(*kernel))
      continue;
    leave_by_one_exit(*kernel);
    const std::vector<Instruction *> ends = stretch_ends(*kernel);
    // Then the kernel is a state machine, and PoCL cannot see through its choice of what comes
    // next.
    if (!run_exactly_once(ends))
      continue;
    Instruction *first = &*kernel->getEntryBlock().getFirstNonPHIOrDbgOrAlloca();
    for (AllocaInst *variable : all_of_kind<AllocaInst>(*kernel))
      variable->moveBefore(first->getIterator());
    for (Instruction *end : ends) {
      if (first != end)
        guard(first, end);
      first = end->getNextNode();
    }
    repair_uses(*kernel);
  }
}

} // namespace davit
