// Gives Flang's tasks the form of Clang's on a GPU.
#include "tools/link/flang/steps.h"
#include "tools/link/front_end/clang_abi.h"
#include "tools/link/ir/variables.h"

using namespace llvm;

namespace davit::flang {
namespace {

/// The runtime calls `int (int thread, Task *)`. Flang's routine gives nothing, and takes no task
/// if it shares nothing.
void give_routine_its_type(CallInst *task) {
  Function &flangs = *function_argument(*task, TaskArgument::kEntry);
  IRBuilder<> builder(task->getContext());
  Function *routine = add_function(
      flangs, ".task",
      FunctionType::get(builder.getInt32Ty(), {builder.getInt32Ty(), builder.getPtrTy()}, false));
  task->setArgOperand(TaskArgument::kEntry, routine);
  // An undeferred task is called directly.
  for (CallInst *call : calls_to(&flangs)) {
    builder.SetInsertPoint(call);
    builder.CreateCall(routine, {call->getArgOperand(0), task});
    call->eraseFromParent();
  }
  IRBuilder<> body(add_block(*routine));
  const SmallVector<Value *> arguments{routine->getArg(0), routine->getArg(1)};
  body.CreateCall(&flangs, ArrayRef(arguments).take_front(flangs.arg_size()));
  body.CreateRet(body.getInt32(0));
}

/// Flang keeps the bounds among the task's shared variables. All but the last part of the loop run
/// as copies, and the task itself is left with that.
void translate_taskloop(CallInst *call) {
  constexpr unsigned kTask = 2;
  IRBuilder<> builder(call);
  auto *task = cast<CallInst>(call->getArgOperand(kTask));
  const uint64_t bytes = constant_argument(*task, TaskArgument::kSharedBytes);
  const uint64_t start = constant_argument(*task, TaskArgument::kTaskBytes);
  call_by_name(
      builder, "__kmpc_split_taskloop", builder.getVoidTy(),
      {task, task->getArgOperand(TaskArgument::kEntry), call->getArgOperand(call->arg_size() - 1),
       add_variable(builder, start + bytes, Align(sizeof(uint64_t))), builder.getInt64(start),
       builder.getInt64(bytes), call->getArgOperand(TaskArgument::kSplit),
       builder.CreateZExt(call->getArgOperand(TaskArgument::kAmount), builder.getInt64Ty())});
  call_by_name(builder, "__kmpc_omp_task", builder.getInt32Ty(),
               {call->getArgOperand(0), call->getArgOperand(1), task});
  call->eraseFromParent();
}

} // namespace

void translate_tasks(Module &module) {
  for_each(calls_to(module, Entry::AllocateTask), give_routine_its_type);
  for_each(calls_to(module, Entry::Taskloop), translate_taskloop);
}

} // namespace davit::flang
