// For SPIR-V, Clang passes some of its own globals to the OpenMP runtime in the wrong address
// space, and the bitcode cannot be read again. A task reduction of run-time length is one case.
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace davit::cc {

void cast_pointer_arguments(Module &module) {
  for (Function &function : module)
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallBase>(&instruction))
        for (auto [argument, type] : zip(call->args(), call->getFunctionType()->params()))
          if (argument->getType() != type && argument->getType()->isPointerTy() &&
              type->isPointerTy())
            argument.set(IRBuilder<>(call).CreateAddrSpaceCast(argument, type));
}

} // namespace davit::cc
