// Makes a reduction of an array of `bool` valid. Clang combines its elements by atomic operations
// on one bit, which LLVM does not have. They now work on the byte.
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace davit::cc {
namespace {

/// Makes `result` a byte, of which its users get the low bit.
void widen(Instruction &result) {
  IRBuilder<> builder(result.getNextNode());
  result.mutateType(builder.getInt8Ty());
  Value *bit = builder.CreateTrunc(&result, builder.getInt1Ty());
  for (Use &use : make_early_inc_range(result.uses()))
    if (use.getUser() != bit)
      use = bit;
}

void widen_exchange(AtomicCmpXchgInst &exchange) {
  IRBuilder<> builder(&exchange);
  for (Use &value : drop_begin(exchange.operands()))
    value = builder.CreateZExt(value, builder.getInt8Ty());
  exchange.mutateType(StructType::get(builder.getInt8Ty(), builder.getInt1Ty()));
  for (User *user : exchange.users())
    if (auto *part = dyn_cast<ExtractValueInst>(user); part && part->getIndices()[0] == 0)
      widen(*part);
}

} // namespace

void widen_atomic_bits(Module &module) {
  for (Function &function : module)
    for (Instruction &instruction : instructions(function)) {
      if (auto *load = dyn_cast<LoadInst>(&instruction);
          load && load->isAtomic() && load->getType()->isIntegerTy(1))
        widen(*load);
      if (auto *exchange = dyn_cast<AtomicCmpXchgInst>(&instruction);
          exchange && exchange->getCompareOperand()->getType()->isIntegerTy(1))
        widen_exchange(*exchange);
    }
}

} // namespace davit::cc
