// Makes the host device's code reach each variable through a pointer, as davit-link does for the
// other devices, so that images which define the same variable can share one copy.
#include "common/abi/shared_variables.h"
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/ReplaceConstant.h>

using namespace llvm;

namespace davit::cc {
namespace {

/// Clang lists those that this file defines as {1, name, flags, order}.
bool has_offload_entry(const GlobalVariable &variable) {
  const NamedMDNode *entries = variable.getParent()->getNamedMetadata("omp_offload.info");
  return entries && any_of(entries->operands(), [&](const MDNode *entry) {
           const auto *name = dyn_cast<MDString>(entry->getOperand(1));
           return name && name->getString() == variable.getName();
         });
}

void reach_through_pointer(GlobalVariable &variable) {
  convertUsersOfConstantsToInstructions(&variable, nullptr, /*RemoveDeadConstants=*/false);
  auto *pointer = new GlobalVariable(*variable.getParent(), variable.getType(), false,
                                     GlobalValue::WeakAnyLinkage, &variable,
                                     variable.getName() + kAddressSuffix);
  pointer->setVisibility(GlobalValue::ProtectedVisibility);
  DenseMap<Function *, Value *> addresses;
  for (Use &use : make_early_inc_range(variable.uses()))
    if (auto *user = dyn_cast<Instruction>(use.getUser())) {
      Value *&address = addresses[user->getFunction()];
      if (!address)
        address = IRBuilder<>(&*user->getFunction()->front().getFirstInsertionPt())
                      .CreateLoad(variable.getType(), pointer);
      use = address;
    }
}

} // namespace

void reach_variables_through_pointers(Module &module) {
  // Clang runs passes in two of its steps.
  const auto is_pointer = [](const GlobalVariable &variable) {
    return variable.getName().ends_with(kAddressSuffix);
  };
  if (!is_for_host_device(module) || any_of(module.globals(), is_pointer))
    return;
  SmallVector<GlobalVariable *> shareable;
  for (GlobalVariable &variable : module.globals())
    if (!variable.isConstant() && !variable.hasLocalLinkage() && !variable.isThreadLocal() &&
        !variable.hasHiddenVisibility() && !variable.getName().starts_with("_ZT") &&
        (variable.isDeclaration() ? !variable.use_empty() : has_offload_entry(variable)))
      shareable.push_back(&variable);
  for (GlobalVariable *variable : shareable)
    reach_through_pointer(*variable);
}

} // namespace davit::cc
