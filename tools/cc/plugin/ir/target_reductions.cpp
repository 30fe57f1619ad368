// Lets the regions of `target in_reduction` run one at a time. Clang asks libomp for the thread's
// copy of each item, and then gives the region the original, so two such regions lose updates.
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace davit::cc {
namespace {

/// Whether nothing comes of an address but a store to a variable that is never read.
bool is_ignored(const Value &address) {
  return all_of(address.users(), [&](const User *user) {
    if (const auto *store = dyn_cast<StoreInst>(user))
      return store->getValueOperand() == &address && isa<AllocaInst>(store->getPointerOperand()) &&
             all_of(store->getPointerOperand()->users(), IsaPred<StoreInst>);
    return isa<GetElementPtrInst, CastInst>(user) && is_ignored(*user);
  });
}

bool has_region(const Function &function) {
  return any_of(instructions(function), [](const Instruction &instruction) {
    const auto *call = dyn_cast<CallBase>(&instruction);
    return call && call->getCalledOperand()->getName().starts_with("__omp_offloading_");
  });
}

} // namespace

void serialise_target_reductions(Module &module) {
  Function *find_copy = module.getFunction("__kmpc_task_reduction_get_th_data");
  constexpr StringRef kLock = "davit.target_reductions";
  if (!find_copy || module.getModuleFlag("openmp-device") || module.getNamedGlobal(kLock))
    return;
  MapVector<Function *, bool> ignores_all;
  for (User *user : find_copy->users())
    if (auto *call = dyn_cast<CallInst>(user))
      ignores_all.try_emplace(call->getFunction(), true).first->second &= is_ignored(*call);
  for (const auto &[task, ignores] : ignores_all) {
    if (!ignores || !has_region(*task))
      continue;
    IRBuilder<> builder(&*task->getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    Type *type = ArrayType::get(builder.getInt64Ty(), 4);
    GlobalVariable *lock = module.getOrInsertGlobal(kLock, type, [&] {
      return new GlobalVariable(module, type, false, GlobalValue::WeakAnyLinkage,
                                Constant::getNullValue(type), kLock);
    });
    const auto call = [&](StringRef name) {
      builder.CreateCall(module.getOrInsertFunction(name, builder.getVoidTy(), builder.getPtrTy(),
                                                    builder.getInt32Ty(), builder.getPtrTy()),
                         {Constant::getNullValue(builder.getPtrTy()), task->getArg(0), lock});
    };
    call("__kmpc_critical");
    for (BasicBlock &block : *task)
      if (isa<ReturnInst>(block.getTerminator())) {
        builder.SetInsertPoint(block.getTerminator());
        call("__kmpc_end_critical");
      }
  }
}

} // namespace davit::cc
