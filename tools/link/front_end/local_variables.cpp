// Clang takes a local variable off the stack if an allocator is named for it, or if it fears that
// other threads may see it. Davit decides that itself, from the whole program.
#include "common/abi/openmp_abi.h"
#include "tools/link/front_end/clang_abi.h"
#include "tools/link/front_end/front_end.h"
#include "tools/link/ir/call_graph.h"
#include "tools/link/ir/variables.h"

#include <llvm/IR/ReplaceConstant.h>

using namespace llvm;

namespace davit {
namespace {

/// The function whose instructions alone use the variable, if there is one.
Function *only_user_of(GlobalVariable &variable) {
  convertUsersOfConstantsToInstructions({&variable});
  SmallPtrSet<Function *, 2> owners;
  for (User *user : variable.users())
    owners.insert(isa<Instruction>(user) ? cast<Instruction>(user)->getFunction() : nullptr);
  return owners.size() == 1 ? *owners.begin() : nullptr;
}

/// Under `allocate`, Clang makes one variable for the whole device or team, which all threads would
/// share. No other variable starts as poison. In an ompx_bare kernel, one for the team is what the
/// program means.
void restore_allocated_variables(Module &module) {
  std::vector<Function *> bare_kernels = defined_functions(module);
  erase_if(bare_kernels, [](Function *function) {
    return !is_kernel(*function) || !calls_in(*function, Entry::TargetInit).empty();
  });
  const Functions in_bare_kernels = CallGraph(module).reachable_from(bare_kernels);

  for (GlobalVariable &variable : make_early_inc_range(module.globals())) {
    if (!variable.hasLocalLinkage() || !isa<PoisonValue>(variable.getInitializer()))
      continue;
    Function *owner = only_user_of(variable);
    const bool is_for_team = variable.getAddressSpace() == kGroupSpace;
    if (!owner || (is_for_team && in_bare_kernels.contains(owner)))
      continue;
    IRBuilder<> builder(&owner->front().front());
    Value *local = add_variable(builder, variable.getValueType(), variable.getAlign().valueOrOne());
    if (is_for_team)
      cast<Instruction>(local->stripPointerCasts())
          ->setMetadata(kWantsGroupMemory, MDNode::get(module.getContext(), {}));
    Instruction *address = CastInst::CreatePointerBitCastOrAddrSpaceCast(
        &variable, variable.getType(), "", builder.GetInsertPoint());
    variable.replaceUsesWithIf(address, [&](Use &use) { return use.getUser() != address; });
    relocate(address, local);
    variable.eraseFromParent();
  }
}

/// Object files that were compiled without Davit's plugin for Clang have these.
void restore_globalised_variable(CallInst *allocation) {
  IRBuilder<> builder(allocation);
  Value *size = allocation->getArgOperand(0);
  Value *stack = nullptr;
  Value *local = nullptr;
  if (const auto *bytes = dyn_cast<ConstantInt>(size)) {
    // Clang does not pass the alignment on, and with alignas it need not divide the size.
    constexpr uint64_t kLargestUsual = 64;
    local = add_variable(builder, bytes->getZExtValue(),
                         Align(std::min(kLargestUsual, std::bit_ceil(bytes->getZExtValue()))));
  } else {
    stack = builder.CreateStackSave();
    AllocaInst *array = builder.CreateAlloca(builder.getInt8Ty(), size);
    array->setAlignment(Align(kStackAlignment));
    local = builder.CreateAddrSpaceCast(array, allocation->getType());
  }
  for (User *user : make_early_inc_range(allocation->users()))
    if (entry_called(user) == Entry::EndGlobalised) {
      if (stack)
        IRBuilder<>(cast<Instruction>(user)).CreateStackRestore(stack);
      cast<Instruction>(user)->eraseFromParent();
    }
  replace(allocation, local);
}

} // namespace

void restore_local_variables(Module &module) {
  restore_allocated_variables(module);
  for_each(calls_to(module, Entry::Globalise), restore_globalised_variable);
}

} // namespace davit
