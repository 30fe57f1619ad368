// Makes each `teams` construct of the host device ask for its size, as those with a clause do.
// deviceRTL/targets/host.c then supplies the device's own defaults, which libomp does not know.
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace davit::cc {

void ask_for_teams_defaults(Module &module) {
  Function *fork = module.getFunction("__kmpc_fork_teams");
  if (!fork || !is_for_host_device(module))
    return;
  IRBuilder<> builder(module.getContext());
  Type *number = builder.getInt32Ty();
  FunctionCallee push = module.getOrInsertFunction("__kmpc_push_num_teams", builder.getVoidTy(),
                                                   builder.getPtrTy(), number, number, number);
  const FunctionCallee thread =
      module.getOrInsertFunction("__kmpc_global_thread_num", number, builder.getPtrTy());
  for (User *user : fork->users()) {
    // A region has at most one such construct.
    auto *call = dyn_cast<CallBase>(user);
    if (!call || any_of(push.getCallee()->users(), [&](const User *other) {
          return isa<CallBase>(other) &&
                 cast<CallBase>(other)->getFunction() == call->getFunction();
        }))
      continue;
    builder.SetInsertPoint(call);
    Value *place = call->getArgOperand(0);
    builder.CreateCall(
        push, {place, builder.CreateCall(thread, place), builder.getInt32(0), builder.getInt32(0)});
  }
}

} // namespace davit::cc
