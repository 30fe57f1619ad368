// Gives a loop that clears one bit in each pass a count, so that LLVM can remove it if it only
// counts them. LLVM does that itself only for targets that it knows to have the instruction.
//
//   do { … } while (bits &= bits - 1)    =>    left = popcount(bits); do { … } while (--left > 0)
#include "common/llvm/differences.h"
#include "tools/link/ir/rewrite.h"
#include "tools/link/ir/unrolling.h"

#include <llvm/IR/PatternMatch.h>

using namespace llvm;

namespace davit {
namespace {

/// The bits at the start of each pass, if `test` asks whether one fewer leaves none.
PHINode *bits_tested_by(ICmpInst &test) {
  using namespace PatternMatch;
  Value *fewer = test.getOperand(0);
  Value *bits = nullptr;
  if (!test.isEquality() || !match(test.getOperand(1), m_Zero()) ||
      !match(fewer, m_c_And(m_Value(bits), m_Add(m_Deferred(bits), m_AllOnes()))))
    return nullptr;
  auto *phi = dyn_cast<PHINode>(bits);
  BasicBlock *body = test.getParent();
  return phi && phi->getParent() == body && phi->getType()->isIntegerTy() &&
                 phi->getNumIncomingValues() == 2 && count(phi->blocks(), body) == 1 &&
                 phi->getIncomingValueForBlock(body) == fewer
             ? phi
             : nullptr;
}

} // namespace

void count_bit_loops(Function &function) {
  for (ICmpInst *test : all_of_kind<ICmpInst>(function)) {
    PHINode *bits = bits_tested_by(*test);
    if (!bits)
      continue;
    BasicBlock *body = bits->getParent();
    const unsigned first = bits->getIncomingBlock(0) == body;
    BasicBlock *before = bits->getIncomingBlock(first);
    // Only if the loop ends with the last bit does the count never pass zero.
    const auto *branch = dyn_cast<CondBrInst>(body->getTerminator());
    if (!branch || branch->getCondition() != test ||
        branch->getSuccessor(test->getPredicate() == ICmpInst::ICMP_EQ) != body)
      continue;
    IRBuilder<> builder(before->getTerminator());
    Constant *one = ConstantInt::get(bits->getType(), 1);
    Value *passes = builder.CreateBinaryIntrinsic(
        Intrinsic::umax,
        builder.CreateUnaryIntrinsic(Intrinsic::ctpop, bits->getIncomingValue(first)), one);
    PHINode *left = IRBuilder<>(bits).CreatePHI(bits->getType(), 2);
    Value *next = IRBuilder<>(test).CreateSub(left, one);
    left->addIncoming(passes, before);
    left->addIncoming(next, body);
    test->setOperand(0, next);
  }
}

} // namespace davit
