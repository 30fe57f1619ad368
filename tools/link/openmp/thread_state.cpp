// Passes the runtime's record of a thread down the calls that need it, as a parameter.
#include "tools/link/openmp/constructs.h"

using namespace llvm;

namespace davit {

void pass_thread_state(Module &module) {
  // Kernels and parallel regions make a record of their own.
  DenseMap<Function *, Value *> thread_of;
  for (CallInst *adoption : calls_to(module, kAdoptThread)) {
    thread_of[adoption->getFunction()] = adoption->getArgOperand(0);
    adoption->eraseFromParent();
  }

  Functions takers;
  const auto add_callers = [&](Function *callee) {
    for (CallInst *call : calls_to(callee))
      if (!thread_of.contains(call->getFunction()))
        takers.insert(call->getFunction());
  };
  add_callers(module.getFunction(kCurrentThread));
  for (size_t i = 0; i < takers.size(); ++i)
    add_callers(takers[i]);

  const auto longer = map_to_vector(takers, [&](Function *old) {
    Function *function = add_parameters(*old, PointerType::get(module.getContext(), kFlatSpace));
    forget_effects(*function);
    thread_of[function] = std::prev(function->arg_end());
    return function;
  });
  for (Function *function : longer)
    for (CallInst *call : calls_to(function))
      call->setArgOperand(call->arg_size() - 1, thread_of[call->getFunction()]);
  for (CallInst *call : calls_to(module, kCurrentThread))
    replace(call, thread_of[call->getFunction()]);
}

} // namespace davit
