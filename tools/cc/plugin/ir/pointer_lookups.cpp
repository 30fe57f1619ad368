// Drops Clang's translation of the host's function pointers and virtual tables. Davit translates
// them itself, and only where one can reach the device.
//
//   %f = __llvm_omp_indirect_call_lookup(%pointer)    =>    %pointer
#include "common/llvm/differences.h"
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace davit::cc {

void drop_pointer_lookups(Module &module) {
  Function *lookup = module.getFunction(kPointerLookup);
  if (!lookup || !lookup->isDeclaration())
    return;
  for (User *user : make_early_inc_range(lookup->users())) {
    auto *call = dyn_cast<CallInst>(user);
    if (!call)
      continue;
    Value *pointer = call->getArgOperand(0);
    // The call takes and gives a generic pointer, which a function's need not be.
    for (User *next : make_early_inc_range(call->users()))
      if (auto *back = dyn_cast<AddrSpaceCastInst>(next);
          back && back->getType() == pointer->stripPointerCasts()->getType()) {
        back->replaceAllUsesWith(pointer->stripPointerCasts());
        back->eraseFromParent();
      }
    call->replaceAllUsesWith(IRBuilder<>(call).CreateAddrSpaceCast(pointer, call->getType()));
    call->eraseFromParent();
    if (auto *cast = dyn_cast<AddrSpaceCastInst>(pointer); cast && cast->use_empty())
      cast->eraseFromParent();
  }
  if (lookup->use_empty())
    lookup->eraseFromParent();
}

} // namespace davit::cc
