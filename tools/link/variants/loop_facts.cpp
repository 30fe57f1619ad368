// A loop that was rebuilt asks kIsSinglePass(sharing, span), where the span is one less than its
// count of iterations. If the runtime can work that out, it can give each iteration a worker of its
// own, and the variant for that needs no loop:
//
//   for (i = id; i <= span; i += workers) body(i);    =>    if (id <= span) body(id);
#include "common/llvm/differences.h"
#include "tools/link/ir/formula_builder.h"
#include "tools/link/variants/variants.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace davit {
namespace {

using Step = FormulaBuilder::Step;
using enum FormulaOperation;

Sharing sharing_of(const CallInst *question) {
  return static_cast<Sharing>(cast<ConstantInt>(question->getArgOperand(0))->getZExtValue());
}

bool is_within_team(const CallInst *question) {
  return is_contained({Sharing::BlockPerThread, Sharing::CyclicInTeam}, sharing_of(question));
}

WorkUnit unit_of(Sharing sharing) {
  return sharing == Sharing::BlockPerTeam   ? WorkUnit::Team
         : sharing == Sharing::CyclicInGrid ? WorkUnit::Thread
                                            : WorkUnit::ThreadAsTeam;
}

/// The span of an empty loop is nonsense, so the tests that lead to the loop count too.
Step iterations_of(CallInst *question, const DominatorTree &dominators, FormulaBuilder &formula) {
  const Step span = formula.step_for(question->getArgOperand(1));
  if (!span)
    return {};
  // A span of 2^64 - 1 must not come to no iterations.
  Step count = formula.apply(Add, span, formula.constant(1));
  count = formula.apply(Or, count, formula.apply(LessUnsigned, count, span));
  BasicBlock *place = question->getParent();
  for (const DomTreeNode *node = dominators.getNode(place)->getIDom(); node;
       node = node->getIDom()) {
    auto *branch = dyn_cast<CondBrInst>(node->getBlock()->getTerminator());
    for (unsigned side = 0; branch && side < 2; ++side)
      if (dominators.dominates(BasicBlockEdge(node->getBlock(), branch->getSuccessor(side)), place))
        if (const Step holds = formula.step_for(branch->getCondition()))
          count = formula.apply(
              And, count,
              side == 0 ? holds : formula.apply(Xor, holds, formula.constant(UINT64_MAX)));
  }
  return count;
}

Step most_iterations(ArrayRef<CallInst *> questions, const DominatorTree &dominators,
                     FormulaBuilder &formula) {
  Step most;
  for (CallInst *question : questions) {
    const Step count = iterations_of(question, dominators, formula);
    most = most ? formula.apply(Maximum, most, count) : count;
    if (!most)
      break;
  }
  return most;
}

bool has_nested_loop(const DominatorTree &dominators) {
  return any_of(LoopInfo(dominators), [](const Loop *loop) { return !loop->isInnermost(); });
}

} // namespace

const char *find_loop_facts(Kernel &kernel) {
  const DominatorTree dominators(*kernel.function);
  SmallVector<CallInst *> inner;
  SmallVector<CallInst *> outer;
  for (CallInst *question : calls_in(*kernel.function, kIsSinglePass))
    if (dominators.isReachableFromEntry(question->getParent()))
      (is_within_team(question) ? inner : outer).push_back(question);

  KernelTraits &traits = kernel.traits;
  FormulaBuilder formula(kernel.facts.formula);
  if (traits.work_unit == WorkUnit::Team && !traits.threads_visible && !kernel.has_other_loops)
    kernel.facts.team_iterations = most_iterations(inner, dominators, formula).value_or(kNoStep);
  if (outer.size() != 1 || kernel.distribute_loops != 1 ||
      unit_of(sharing_of(outer[0])) != traits.work_unit)
    return "it is not one distribute loop with the default schedule";
  traits.has_long_iterations = traits.work_unit == WorkUnit::Thread && has_nested_loop(dominators);
  kernel.facts.iterations = iterations_of(outer[0], dominators, formula).value_or(kNoStep);
  if (kernel.facts.iterations == kNoStep)
    return "the loop's bounds are read from memory; copy them to local variables";
  if (traits.reduces_across_teams)
    return "a reduction across teams is faster with several iterations a thread";
  if (traits.work_unit == WorkUnit::Thread && !kernel.has_whole_regions)
    return "it may have fewer threads than the group";
  return nullptr;
}

void assume_single_pass(Kernel &kernel) {
  for (CallInst *question : calls_in(*kernel.function, kIsSinglePass))
    if (!is_within_team(question))
      replace(question, ConstantInt::getTrue(question->getContext()));
  kernel.facts.is_single_pass = true;
  kernel.traits.costly_start = false;
}

} // namespace davit
