// A pass for host code, which Clang loads, that makes a strided `target update` unambiguous.
//
// Clang 22 describes such a section by an array of {offset, count, stride}, which loses subscripts
// and member offsets, and sometimes its own length. Just before, it has stored the true address of
// the first element in the slot that the array's address then overwrites. This pass keeps that
// address as the base pointer, and marks the array's two ends in the offsets, now needless.
#include "common/abi/strided_marks.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>

using namespace llvm;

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
bool repair(StoreInst *store, ArrayRef<StoreInst *> earlier) {
  ArrayType *type = descriptor_type(store->getValueOperand());
  if (!type)
    return false;
  // Clang fills each item's base pointer, and then its pointer, at the same offset of two arrays.
  const auto slot = slot_of(store);
  while (!earlier.empty() && slot_of(earlier.back()) != slot)
    earlier = earlier.drop_back();
  if (earlier.size() < 2)
    return false;
  StoreInst *base = earlier.drop_back().back();
  if (slot_of(base).second != slot.second)
    return false;

  IRBuilder<> builder(store);
  builder.CreateStore(earlier.back()->getValueOperand(), base->getPointerOperand());
  Value *dimensions = store->getValueOperand();
  builder.CreateStore(builder.getInt64(davit::kFirstDimensionMark), dimensions);
  builder.CreateStore(builder.getInt64(davit::kLastDimensionMark),
                      builder.CreateConstGEP2_64(type, dimensions, 0, type->getNumElements() - 1));
  return true;
}

struct RepairStridedUpdates : PassInfoMixin<RepairStridedUpdates> {
  static PreservedAnalyses run(Module &module, ModuleAnalysisManager &) {
    if (!module.getFunction("__tgt_target_data_update_mapper") &&
        !module.getFunction("__tgt_target_data_update_nowait_mapper"))
      return PreservedAnalyses::all();
    bool changed = false;
    for (Function &function : module)
      for (BasicBlock &block : function) {
        std::vector<StoreInst *> stores;
        for (Instruction &instruction : block)
          if (auto *store = dyn_cast<StoreInst>(&instruction)) {
            changed |= repair(store, stores);
            stores.push_back(store);
          }
      }
    return changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
  }
};

} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "davit-strided-updates", "1", [](PassBuilder &builder) {
            builder.registerPipelineStartEPCallback(
                [](ModulePassManager &passes, OptimizationLevel) {
                  passes.addPass(RepairStridedUpdates());
                });
          }};
}
