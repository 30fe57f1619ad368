// On a CPU, the combiner of a task reduction reads a run-time length from a thread-local variable
// that only the tasks set. If the thread that waits has run none of them, it combines nothing. So
// it now sets the variable where it describes the reduction.
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace davit::cc {
namespace {

GlobalVariable *length_read_by(Function &combiner) {
  for (Instruction &instruction : instructions(combiner))
    for (Value *operand : instruction.operand_values())
      if (auto *variable = dyn_cast<GlobalVariable>(operand);
          variable && variable->isThreadLocal() &&
          variable->getName().starts_with("reduction_size"))
        return variable;
  return nullptr;
}

/// The description has the item's bytes before its combiner. Clang divides an array's to get its
/// length, and multiplies a section's length to get them.
Value *length_described_before(Instruction &place) {
  for (Instruction *at = place.getPrevNode(); at; at = at->getPrevNode()) {
    auto *store = dyn_cast<StoreInst>(at);
    if (!store || !store->getValueOperand()->getType()->isIntegerTy(64))
      continue;
    auto *bytes = dyn_cast<BinaryOperator>(store->getValueOperand());
    if (!bytes || bytes->getOpcode() != Instruction::Mul)
      return nullptr;
    for (User *user : bytes->users())
      if (auto *quotient = dyn_cast<BinaryOperator>(user);
          quotient && quotient->getOpcode() == Instruction::UDiv && quotient->isExact())
        return quotient;
    return bytes->getOperand(0);
  }
  return nullptr;
}

} // namespace

void set_task_reduction_lengths(Module &module) {
  if (module.getTargetTriple().isGPU())
    return;
  for (Function &combiner : module) {
    GlobalVariable *variable =
        combiner.getName().starts_with(".red_comb.") ? length_read_by(combiner) : nullptr;
    if (!variable)
      continue;
    for (User *user : combiner.users())
      if (auto *store = dyn_cast<StoreInst>(user))
        if (Value *length = length_described_before(*store)) {
          IRBuilder<> builder(store->getNextNode());
          builder.CreateStore(length, builder.CreateThreadLocalAddress(variable));
        }
  }
}

} // namespace davit::cc
