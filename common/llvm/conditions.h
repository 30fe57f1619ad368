// Puts an instruction under a condition, for the Clang plugin and davit-link alike.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

namespace davit {

/// Makes the instruction run only if `condition` holds. Its result is `otherwise` if not, by
/// default zero.
inline void run_only_if(llvm::Value *condition, llvm::Instruction *instruction,
                        llvm::Constant *otherwise = nullptr) {
  using namespace llvm;
  BasicBlock *before = instruction->getParent();
  Instruction *end = SplitBlockAndInsertIfThen(condition, instruction, false);
  if (!instruction->use_empty()) {
    PHINode *result = IRBuilder<>(instruction).CreatePHI(instruction->getType(), 2);
    instruction->replaceAllUsesWith(result);
    result->addIncoming(instruction, end->getParent());
    result->addIncoming(otherwise ? otherwise : Constant::getNullValue(result->getType()), before);
  }
  instruction->moveBefore(end->getIterator());
}

} // namespace davit
