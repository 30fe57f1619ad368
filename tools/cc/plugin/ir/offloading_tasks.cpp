// Marks the target tasks whose routines call the runtime, and those that join no reduction.
//
// The others, such as the second task of `target nowait if(…)`, run their region on the host at
// once. Without the mark, the runtime can tell the two apart only by having run a routine, and so
// cannot queue its first call behind unfinished work.
#include "common/abi/task_marks.h"
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace davit::cc {
namespace {

constexpr unsigned kFlagsArgument = 2;
constexpr unsigned kRoutineArgument = 5;

/// The routine calls an outlined function, which has the construct.
bool calls(const Function &function, StringRef prefix, bool is_routine = true) {
  return any_of(instructions(function), [&](const Instruction &instruction) {
    const auto *call = dyn_cast<CallBase>(&instruction);
    const Function *callee = call ? call->getCalledFunction() : nullptr;
    return callee &&
           (callee->getName().starts_with(prefix) || (is_routine && calls(*callee, prefix, false)));
  });
}

} // namespace

void mark_offloading_tasks(Module &module) {
  Function *allocate = module.getFunction("__kmpc_omp_target_task_alloc");
  if (!allocate)
    return;
  for (User *user : allocate->users()) {
    auto *call = dyn_cast<CallBase>(user);
    if (!call || call->arg_size() <= kRoutineArgument)
      continue;
    const auto *flags = dyn_cast<ConstantInt>(call->getArgOperand(kFlagsArgument));
    const auto *routine = dyn_cast<Function>(call->getArgOperand(kRoutineArgument));
    if (!flags || !routine || calls(*routine, "__kmpc_task_reduction_get_th_data"))
      continue;
    const int32_t marks =
        kTaskWithoutReductionMark | (calls(*routine, "__tgt_target_") ? kTaskOffloadsMark : 0);
    call->setArgOperand(kFlagsArgument,
                        ConstantInt::get(flags->getType(), flags->getZExtValue() | marks));
  }
}

} // namespace davit::cc
