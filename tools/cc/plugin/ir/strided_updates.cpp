// Makes a strided `target update` in host code unambiguous.
//
// Clang 22 describes such a section by an array of {offset, count, stride}, which loses subscripts
// and member offsets, and sometimes its own length. Just before, it has stored the true address of
// the first element in the slot that the array's address then overwrites. This repair keeps that
// address as the base pointer, and marks the array's two ends in the offsets, now needless.
#include "common/abi/strided_marks.h"
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace davit::cc {
namespace {

ArrayType *descriptor_type(const Value *value) {
  const auto *variable = dyn_cast<AllocaInst>(value);
  auto *array = variable ? dyn_cast<ArrayType>(variable->getAllocatedType()) : nullptr;
  const auto *dimension = array ? dyn_cast<StructType>(array->getElementType()) : nullptr;
  return dimension && dimension->hasName() &&
                 dimension->getName().starts_with("struct.descriptor_dim")
             ? array
             : nullptr;
}

/// The variable that a store writes to, and the offset in it.
std::pair<const Value *, int64_t> slot_of(const StoreInst *store) {
  APInt offset(64, 0);
  const Value *variable = store->getPointerOperand()->stripAndAccumulateInBoundsConstantOffsets(
      store->getDataLayout(), offset);
  return {variable, offset.getSExtValue()};
}

/// `earlier` holds the stores before `store` in its block.
void repair(StoreInst *store, ArrayRef<StoreInst *> earlier) {
  ArrayType *type = descriptor_type(store->getValueOperand());
  if (!type)
    return;
  // Clang fills each item's base pointer, and then its pointer, at the same offset of two arrays.
  const auto slot = slot_of(store);
  while (!earlier.empty() && slot_of(earlier.back()) != slot)
    earlier = earlier.drop_back();
  if (earlier.size() < 2)
    return;
  StoreInst *base = earlier.drop_back().back();
  if (slot_of(base).second != slot.second)
    return;

  IRBuilder<> builder(store);
  builder.CreateStore(earlier.back()->getValueOperand(), base->getPointerOperand());
  Value *dimensions = store->getValueOperand();
  builder.CreateStore(builder.getInt64(kFirstDimensionMark), dimensions);
  builder.CreateStore(builder.getInt64(kLastDimensionMark),
                      builder.CreateConstGEP2_64(type, dimensions, 0, type->getNumElements() - 1));
}

} // namespace

void repair_strided_updates(Module &module) {
  if (!module.getFunction("__tgt_target_data_update_mapper") &&
      !module.getFunction("__tgt_target_data_update_nowait_mapper"))
    return;
  for (Function &function : module)
    for (BasicBlock &block : function) {
      std::vector<StoreInst *> stores;
      for (Instruction &instruction : block)
        if (auto *store = dyn_cast<StoreInst>(&instruction)) {
          repair(store, stores);
          stores.push_back(store);
        }
    }
}

} // namespace davit::cc
