// Keeps calls as calls, whatever they pass, since inlining a tree of them has no bound.
#include "tools/link/ir/calls.h"
#include "tools/link/ir/variables.h"
#include "tools/link/targets/spirv/legalise.h"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit {
namespace {

bool is_plain_scalar(Type *type) {
  return type->isVoidTy() || type->isLabelTy() || type->isPointerTy() || type->isFloatTy() ||
         type->isDoubleTy() || type->isIntegerTy(1) ||
         (type->isIntegerTy() && is_native_width(type->getIntegerBitWidth()));
}

/// Any other value goes by way of a variable of the caller. The one for the result comes last.
void pass_through_memory(Function &old) {
  IRBuilder<> builder(old.getContext());
  const auto passed = [&](Type *type) { return is_plain_scalar(type) ? type : builder.getPtrTy(); };
  auto types = map_to_vector(old.getFunctionType()->params(), passed);
  Type *result = old.getReturnType();
  const bool stores_result = !is_plain_scalar(result);
  if (stores_result)
    types.push_back(builder.getPtrTy());
  Function *function =
      move_body(old, FunctionType::get(stores_result ? builder.getVoidTy() : result, types, false));
  function->setAttributes(
      AttributeList::get(old.getContext(), old.getAttributes().getFnAttrs(), {}, {}));
  forget_effects(*function);

  builder.SetInsertPoint(after_variables(*function));
  for (auto [before, after] : zip(old.args(), function->args()))
    before.replaceAllUsesWith(before.getType() == after.getType()
                                  ? static_cast<Value *>(&after)
                                  : builder.CreateLoad(before.getType(), &after));
  for (ReturnInst *end :
       stores_result ? all_of_kind<ReturnInst>(*function) : std::vector<ReturnInst *>()) {
    IRBuilder<>(end).CreateStore(end->getReturnValue(), std::prev(function->arg_end()));
    ReplaceInstWithInst(end, ReturnInst::Create(old.getContext()));
  }

  for (CallInst *call : calls_to(&old)) {
    builder.SetInsertPoint(call);
    SmallVector<Value *> arguments(call->args());
    for (Value *&argument : arguments)
      if (!is_plain_scalar(argument->getType()))
        argument = builder.CreateStore(argument, add_variable(builder, argument->getType()))
                       ->getPointerOperand();
    if (stores_result)
      arguments.push_back(add_variable(builder, result));
    Value *value = call_function(builder, *function, arguments);
    replace(call, stores_result ? builder.CreateLoad(result, arguments.back()) : value);
  }
  old.eraseFromParent();
}

} // namespace

void legalise_signatures(Module &module) {
  for (Function *function : defined_functions(module))
    if (!is_kernel(*function) && !all_of(function->getFunctionType()->subtypes(), is_plain_scalar))
      pass_through_memory(*function);

  // CPU drivers handle a group's variables reliably only in the kernel itself, and they inline
  // every function that asks for a thread's number, with all its callers.
  expand_constant_expressions(module);
  std::vector<Value *> of_group;
  for (GlobalVariable &variable : module.globals())
    if (variable.getAddressSpace() == kGroupSpace)
      of_group.push_back(&variable);
  for (Function &function : module)
    if (is_work_item_query(function))
      append_range(of_group, distinct_calls_to(&function));
  hand_down(of_group);
}

} // namespace davit
