// Keeps omp_set_lock from deadlocking threads that move in lock step. There the winner waits at the
// end of the spin loop for the losers, who wait for it. So one loop of turns goes around everything
// from setting the lock to unsetting it, and lets in one of those threads at a time.
#include "tools/link/openmp/passes.h"

#include <llvm/Analysis/PostDominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit {
namespace {

/// +1 for taking a lock, -1 for releasing one.
int lock_change(const Instruction &instruction, bool tests_succeed = false) {
  const StringRef callee = callee_name(&instruction);
  if (callee == "omp_test_lock" || callee == "omp_test_nest_lock")
    return tests_succeed;
  return callee == "omp_set_lock" || callee == "omp_set_nest_lock"       ? 1
         : callee == "omp_unset_lock" || callee == "omp_unset_nest_lock" ? -1
                                                                         : 0;
}

using Blocks = SmallPtrSet<BasicBlock *, 8>;

/// The blocks from `start` up to `end`, if they are entered only at `start`, hold no barrier, and
/// release every lock that they take.
std::optional<Blocks> section_between(BasicBlock *start, BasicBlock *end, bool tests_succeed) {
  DenseMap<BasicBlock *, int> held_at{{start, 0}};
  Blocks section;
  for (SmallVector<BasicBlock *> pending{start}; !pending.empty();) {
    BasicBlock *block = pending.pop_back_val();
    section.insert(block);
    int held = held_at[block];
    for (const Instruction &instruction : *block) {
      const auto *call = dyn_cast<CallInst>(&instruction);
      if (call && (callee_name(call) == kBarrier || call->hasFnAttr(kTeamRegion)))
        return {};
      held += lock_change(instruction, tests_succeed);
    }
    for (BasicBlock *next : successors(block)) {
      if (next == end ? held > 0 : next == start)
        return {};
      if (next != end && held_at.try_emplace(next, held).second)
        pending.push_back(next);
    }
  }
  const bool has_side_entry = any_of(section, [&](BasicBlock *block) {
    return block != start &&
           any_of(predecessors(block), [&](BasicBlock *from) { return !section.contains(from); });
  });
  return has_side_entry ? std::nullopt : std::optional(section);
}

void add_turns(BasicBlock *start, const Blocks &section, BasicBlock *end) {
  Function &function = *start->getParent();
  BasicBlock *before = start->getSinglePredecessor();
  IRBuilder<> builder(before->getTerminator());
  Value *turn = add_variable(builder, builder.getInt32Ty());
  builder.CreateStore(builder.getInt32(0), turn);
  auto *test = BasicBlock::Create(function.getContext(), "", &function, start);
  auto *next = BasicBlock::Create(function.getContext(), "", &function, end);
  before->getTerminator()->setSuccessor(0, test);
  for (BasicBlock *block : section)
    block->getTerminator()->replaceSuccessorWith(end, next);

  builder.SetInsertPoint(test);
  Value *current = builder.CreateLoad(builder.getInt32Ty(), turn);
  builder.CreateCondBr(builder.CreateICmpEQ(current, call_runtime(builder, "__davit_my_turn")),
                       start, next);
  builder.SetInsertPoint(next);
  Value *following = builder.CreateAdd(current, builder.getInt32(1));
  builder.CreateStore(following, turn);
  builder.CreateCondBr(
      builder.CreateICmpULT(following, call_runtime(builder, "__davit_turn_count")), test, end);
}

} // namespace

void take_turns_at_locks(Function &function) {
  SmallVector<BasicBlock *> starts;
  for (CallInst *call : all_of_kind<CallInst>(function))
    if (lock_change(*call) > 0)
      starts.push_back(call->getParent()->splitBasicBlock(call));
    else if (lock_change(*call) < 0)
      call->getParent()->splitBasicBlock(call->getNextNode());
  if (starts.empty())
    return;
  demote_registers(function);

  Blocks covered;
  for (BasicBlock *start : starts) {
    const PostDominatorTree ends(function);
    // If a test inside the section takes a lock, the unset that goes with it belongs inside too.
    for (const bool tests_succeed : {true, false})
      for (const DomTreeNode *end = ends.getNode(start)->getIDom();
           end && end->getBlock() && !covered.contains(start); end = end->getIDom())
        if (const std::optional<Blocks> section =
                section_between(start, end->getBlock(), tests_succeed)) {
          add_turns(start, *section, end->getBlock());
          covered.insert_range(*section);
        }
  }
}

} // namespace davit
