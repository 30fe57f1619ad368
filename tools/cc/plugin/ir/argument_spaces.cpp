// Casts the pointers that Clang passes in the wrong address space.
//
// For SPIR-V it does so with some of its own globals, and the bitcode cannot be read again. A task
// reduction of run-time length is one case. For AMD GPUs, Clang 23 does so where a task asks for
// the addresses of its private variables.
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace davit::cc {
namespace {

/// The call goes through a pointer, and its type comes from its arguments. The function itself
/// takes pointers like the first, which is to the task's record.
void correct_type_of_privates_call(CallBase &call) {
  // Clang gives each argument of the program's own calls an attribute.
  const auto is_bare_variable = [&](const Use &argument) {
    return isa<AllocaInst>(argument) &&
           !call.getParamAttributes(argument.getOperandNo()).hasAttributes();
  };
  if (!call.isIndirectCall() || !call.getFunction()->getName().starts_with(".omp_") ||
      call.arg_size() < 2 || !call.getArgOperand(0)->getType()->isPointerTy() ||
      !all_of(drop_begin(call.args()), is_bare_variable))
    return;
  const SmallVector<Type *> parameters(call.arg_size(), call.getArgOperand(0)->getType());
  call.mutateFunctionType(FunctionType::get(call.getType(), parameters, false));
}

} // namespace

void cast_pointer_arguments(Module &module) {
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallBase>(&instruction)) {
        correct_type_of_privates_call(*call);
        for (auto [argument, type] : zip(call->args(), call->getFunctionType()->params()))
          if (argument->getType() != type && argument->getType()->isPointerTy() &&
              type->isPointerTy())
            argument.set(IRBuilder<>(call).CreateAddrSpaceCast(argument, type));
      }
}

} // namespace davit::cc
