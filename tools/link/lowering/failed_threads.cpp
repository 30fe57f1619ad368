// Ends a kernel in which a thread has failed, without a hardware trap.
//
// The failed thread stops. The others must not wait for it for ever, so they look at the Output
// buffer's failure wherever they wait, and stop too. Where a thread cannot stop, it returns, and so
// does each caller on seeing the failure. Kernels that cannot fail keep their code.
#include "common/abi/output_abi.h"
#include "tools/link/ir/optimise.h"
#include "tools/link/ir/polls.h"
#include "tools/link/lowering/lowering.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/IR/AttributeMask.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace davit {
namespace {

void stop_after_failure(Instruction *place, Function &stop) {
  Instruction *next = place->getNextNode();
  IRBuilder<> builder(next);
  Value *failed = builder.CreateIsNotNull(load_failure(builder));
  builder.SetInsertPoint(SplitBlockAndInsertIfThen(failed, next, /*Unreachable=*/true));
  builder.CreateCall(&stop);
}

std::vector<Instruction *> waits_in(Function &function, const Polls &polls, const Target &target) {
  std::vector<Instruction *> waits;
  // On AMD GPUs a fence also stands beside each barrier, which has a check of its own.
  const auto is_poll = [&](const Instruction &instruction) {
    return polls.includes(instruction) && callee_name(&instruction) != kBarrier &&
           !(isa<FenceInst>(instruction) && instruction.hasMetadata(kNoPoll));
  };
  for (auto cycle = scc_begin(&function); !cycle.isAtEnd(); ++cycle)
    if (cycle.hasCycle())
      for (BasicBlock *block : *cycle)
        if (const auto poll = find_if(*block, is_poll); poll != block->end())
          waits.push_back(&*poll);
  if (!target.barrier_intrinsic.empty())
    append_range(waits, calls_in(function, [&](Function *callee) {
                   return callee->getName().starts_with(target.barrier_intrinsic);
                 }));
  return waits;
}

void allow_returning(Function &function) {
  const AttributeMask promises = AttributeFuncs::getUBImplyingAttributes();
  function.removeFnAttr(Attribute::NoReturn);
  function.removeRetAttrs(promises);
  forget_effects(function);
  for (CallInst *call : calls_to(&function)) {
    call->removeFnAttr(Attribute::NoReturn);
    call->removeRetAttrs(promises);
  }
}

void return_in_place_of_stopping(Module &module, Function &stop) {
  Functions stopping = CallGraph(module).reaching(kStopThread);
  stopping.remove(&stop);
  for (Function *function : stopping) {
    allow_returning(*function);
    for (CallInst *call : calls_to(function))
      stop_after_failure(call, stop);
  }
  for (Function *function : stopping)
    for (BasicBlock &block : *function) {
      const auto call = find_if(block, [&](Instruction &i) { return callee_of(&i) == &stop; });
      if (call == block.end())
        continue;
      changeToUnreachable(&*call);
      Type *type = function->getReturnType();
      ReplaceInstWithInst(
          block.getTerminator(),
          ReturnInst::Create(module.getContext(),
                             type->isVoidTy() ? nullptr : Constant::getNullValue(type)));
    }
}

} // namespace

Value *load_failure(IRBuilder<> &builder) {
  Value *address = builder.CreateAdd(read_launch_value(builder, LaunchValue::Output),
                                     builder.getInt64(offsetof(OutputHeader, failure)));
  LoadInst *failure =
      builder.CreateLoad(builder.getInt32Ty(), builder.CreateIntToPtr(address, builder.getPtrTy()));
  failure->setAtomic(AtomicOrdering::Monotonic);
  return failure;
}

Functions end_failed_threads(Module &module, const Target &target) {
  Function *stop = module.getFunction(kStopThread);
  if (!stop)
    return {};
  const CallGraph graph(module);
  const Polls polls(graph, /*counts_all=*/true);
  Functions kernels = graph.reaching(kStopThread);
  kernels.remove_if([](Function *function) { return !is_kernel(*function); });
  for (Function *function : graph.reachable_from(kernels.getArrayRef()))
    if (!function->isDeclaration() && !function->hasFnAttribute(kNeverWaits) &&
        function->getName() != kBarrier)
      for (Instruction *wait : waits_in(*function, polls, target))
        stop_after_failure(wait, *stop);

  if (target.stop_thread)
    stop->replaceAllUsesWith(Intrinsic::getOrInsertDeclaration(&module, target.stop_thread));
  else
    return_in_place_of_stopping(module, *stop);
  run_passes(module, target, "globaldce");
  return kernels;
}

} // namespace davit
