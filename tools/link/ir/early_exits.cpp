// Unrolls a short loop that ends either on a condition or after a constant number of passes, as
// searches and iterations to convergence do. LLVM merges the two tests, and then finds no count.
//
//   do { body } while (goes_on && ++k < 500)
//   =>   do { body; if (!goes_on) break; … four times … } while ((k += 4) < 500)
#include "common/llvm/differences.h"
#include "tools/link/ir/loop_analyses.h"
#include "tools/link/ir/optimise.h"
#include "tools/link/ir/rewrite.h"
#include "tools/link/ir/unrolling.h"

#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

using namespace llvm;

namespace davit {
namespace {

constexpr unsigned kCopies = 4;
/// In a longer loop the counter is too small a part of the work.
constexpr size_t kMostInstructions = 24;

bool counts_passes(Value *test, const Loop &loop, bool exits_if_true, ScalarEvolution &evolution) {
  const auto *count = dyn_cast<SCEVConstant>(
      evolution.computeExitLimitFromCond(&loop, test, exits_if_true, false).ExactNotTaken);
  return count && count->getAPInt().ugt(2 * kCopies);
}

struct TwoTests {
  CondBrInst *branch;
  Value *counted;
  Value *other;
};

std::optional<TwoTests> find_two_tests(const Loop &loop, ScalarEvolution &evolution) {
  using namespace PatternMatch;
  BasicBlock *body = loop.getHeader();
  auto *branch = dyn_cast<CondBrInst>(body->getTerminator());
  if (loop.getNumBlocks() != 1 || !branch || !loop.getExitBlock() ||
      body->size() > kMostInstructions || hasUnrollTransformation(&loop) != TM_Unspecified ||
      any_of(*body, [](Instruction &each) {
        return isa<CallInst>(each) && cast<CallInst>(each).isConvergent();
      }))
    return {};
  const bool exits_if_true = branch->getSuccessor(1) == body;
  Value *first = nullptr;
  Value *second = nullptr;
  if (exits_if_true ? !match(branch->getCondition(), m_LogicalOr(m_Value(first), m_Value(second)))
                    : !match(branch->getCondition(), m_LogicalAnd(m_Value(first), m_Value(second))))
    return {};
  for (const TwoTests tests : {TwoTests{branch, first, second}, TwoTests{branch, second, first}})
    if (counts_passes(tests.counted, loop, exits_if_true, evolution))
      return tests;
  return {};
}

void split(const TwoTests &tests) {
  CondBrInst *branch = tests.branch;
  BasicBlock *body = branch->getParent();
  const unsigned back = branch->getSuccessor(1) == body;
  // It may have been poison in the last pass, where the count alone decided.
  Value *other = IRBuilder<>(branch).CreateFreeze(tests.other);
  BasicBlock *latch = body->splitBasicBlock(branch);
  branch->setCondition(tests.counted);
  auto *early = CondBrInst::Create(other, branch->getSuccessor(0), branch->getSuccessor(1));
  early->setSuccessor(back, latch);
  ReplaceInstWithInst(body->getTerminator(), early);
  for (PHINode &result : branch->getSuccessor(1 - back)->phis())
    result.addIncoming(result.getIncomingValueForBlock(latch), body);
}

} // namespace

void unroll_loops_with_early_exits(Function &function, const Target &target) {
  std::vector<TwoTests> found;
  LoopAnalyses analyses(function);
  for (Loop *loop : analyses.loops.getLoopsInPreorder())
    if (const std::optional<TwoTests> tests = find_two_tests(*loop, analyses.evolution)) {
      addStringMetadataToLoop(loop, "llvm.loop.unroll.count", kCopies);
      found.push_back(*tests);
    }
  for_each(found, split);
  if (!found.empty())
    run_passes(
        function, target,
        "loop-unroll<O3;no-runtime;no-partial;no-peeling>,instcombine<no-verify-fixpoint>,sink");
}

} // namespace davit
