// Gives kernels, `teams`, `parallel` and `critical` the calls that Clang makes for a
// device.
#include "tools/link/openmp/constructs.h"
#include "tools/link/flang/forks.h"
#include "tools/link/flang/steps.h"
#include "tools/link/front_end/clang_abi.h"
#include "tools/link/ir/variables.h"

#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;
using namespace llvm::PatternMatch;

namespace davit::flang {
namespace {

constexpr StringRef kAskForTeams = "__kmpc_push_num_teams_51";
constexpr StringRef kBarrierCall = "__kmpc_barrier";

/// Whether the threads meet anyway before any of them does what another could see: at the end of
/// their region, in a reduction or at another barrier.
bool is_redundant(CallInst &barrier, bool is_in_region) {
  SetVector<Instruction *> starts;
  starts.insert(barrier.getNextNode());
  for (size_t i = 0; i < starts.size(); ++i)
    for (Instruction *step = starts[i]; step; step = step->getNextNode()) {
      if (is_contained({Entry::Barrier, Entry::ReduceTeam}, entry_called(step)))
        break;
      const Value *read = isa<LoadInst>(step)     ? step->getOperand(0)
                          : isa<MemCpyInst>(step) ? step->getOperand(1)
                                                  : nullptr;
      // At the end of a region, nothing is left that could pass on what is read.
      if (!is_private(*step) || (isa<ReturnInst>(step) && !is_in_region) ||
          (read && !step->getParent()->getName().contains("cleanup") &&
           !isa<AllocaInst>(read->stripInBoundsOffsets())) ||
          (isa<CallInst>(step) && !isa<IntrinsicInst>(step) &&
           callee_name(step) != "__kmpc_global_thread_num"))
        return false;
      if (step->isTerminator())
        for (BasicBlock *next : successors(step))
          starts.insert(&next->front());
    }
  return true;
}

CallInst *end_of_critical(CallInst &start) {
  SetVector<BasicBlock *> blocks;
  blocks.insert_range(successors(start.getParent()));
  for (size_t i = 0; i < blocks.size(); ++i) {
    for (Instruction &instruction : *blocks[i])
      if (callee_name(&instruction) == "__kmpc_end_critical" &&
          instruction.getOperand(2) == start.getOperand(2))
        return cast<CallInst>(&instruction);
    blocks.insert_range(successors(blocks[i]));
  }
  return nullptr;
}

/// Threads that move in step must not wait for a lock that one of them holds.
void take_turns(CallInst *start) {
  CallInst *end = end_of_critical(*start);
  if (!end)
    return;
  IRBuilder<> builder(start);
  Type *number = builder.getInt32Ty();
  Value *lanes = call_by_name(builder, "__kmpc_warp_active_thread_mask", builder.getInt64Ty());
  Value *thread = call_by_name(builder, "__kmpc_get_hardware_thread_id_in_block", number);
  Value *threads = call_by_name(builder, "__kmpc_get_hardware_num_threads_in_block", number);
  Value *turn = add_variable(builder, number);
  builder.CreateStore(builder.getInt32(0), turn);

  BasicBlock *head = start->getParent()->splitBasicBlock(start);
  BasicBlock *test = head->splitBasicBlock(start);
  BasicBlock *section = test->splitBasicBlock(start);
  BasicBlock *latch = end->getParent()->splitBasicBlock(end->getNextNode());
  BasicBlock *after = latch->splitBasicBlock(latch->begin());
  const auto restart = [&](BasicBlock *block) {
    block->back().eraseFromParent();
    builder.SetInsertPoint(block);
    return builder.CreateLoad(number, turn);
  };
  builder.CreateCondBr(builder.CreateICmpSLT(restart(head), threads), test, after);
  builder.CreateCondBr(builder.CreateICmpEQ(restart(test), thread), section, latch);
  builder.CreateStore(builder.CreateAdd(restart(latch), builder.getInt32(1)), turn);
  call_by_name(builder, "__kmpc_syncwarp", builder.getVoidTy(), lanes);
  builder.CreateBr(head);
}

void translate_teams(const Fork &fork) {
  IRBuilder<> builder(fork.call);
  Value *number = add_variable(builder, builder.getInt32Ty());
  builder.CreateStore(builder.getInt32(0), number);
  SmallVector<Value *> arguments{number, number};
  append_range(arguments, fork.captures());
  builder.CreateCall(fork.body(), arguments);
  fork.call->eraseFromParent();
}

void translate_parallel(const Fork &fork) {
  IRBuilder<> builder(fork.call);
  Value *unspecified = builder.getInt32(-1);
  Value *condition = builder.getInt32(1);
  Value *threads = unspecified;
  if (CallInst *request = fork.request()) {
    threads = request->getOperand(2);
    request->eraseFromParent();
    Value *holds = nullptr;
    if (Value *wanted = nullptr;
        match(threads, m_Select(m_Value(holds), m_Value(wanted), m_One()))) {
      condition = builder.CreateZExt(holds, builder.getInt32Ty());
      threads = wanted;
    }
    threads = match(threads, m_Zero()) ? unspecified : threads;
  }
  const size_t count = size(fork.captures());
  Value *captures = add_variable(builder, ArrayType::get(builder.getPtrTy(), count));
  for (const auto [index, capture] : enumerate(fork.captures()))
    builder.CreateStore(capture, builder.CreateConstGEP1_64(builder.getPtrTy(), captures, index));
  call_by_name(builder, "__kmpc_parallel_60", builder.getVoidTy(),
               {fork.call->getArgOperand(0), builder.getInt32(0), condition, threads, unspecified,
                fork.body(), Constant::getNullValue(builder.getPtrTy()), captures,
                builder.getInt64(count), builder.getInt32(0)});
  fork.call->eraseFromParent();
}

void mark_start_and_end(Function &kernel) {
  IRBuilder<> builder(&*after_variables(kernel));
  call_by_name(builder, "__kmpc_target_init", builder.getInt32Ty(),
               {Constant::getNullValue(builder.getPtrTy()), kernel.getArg(0)});
  for (ReturnInst *end : all_of_kind<ReturnInst>(kernel)) {
    builder.SetInsertPoint(end);
    call_by_name(builder, "__kmpc_target_deinit", builder.getVoidTy());
  }
}

} // namespace

void adapt_to_host_device(Module &module) {
  for (CallInst *call : calls_to(module, "omp_is_initial_device"))
    replace(call, Constant::getNullValue(call->getType()));
  // Through this one, the device supplies its own defaults.
  for (CallInst *call : calls_to(module, kAskForTeams)) {
    IRBuilder<> builder(call);
    replace(call, call_by_name(builder, "__kmpc_push_num_teams", builder.getVoidTy(),
                               {call->getArgOperand(0), call->getArgOperand(1),
                                call->getArgOperand(3), call->getArgOperand(4)}));
  }
}

void translate_constructs(Module &module) {
  for (Function *function : defined_functions(module)) {
    const std::optional<Fork> fork = fork_of(*function);
    const bool is_teams = fork && fork->is_teams();
    translate_reductions(*function, is_teams);
    for (CallInst *barrier : calls_in(*function, kBarrierCall))
      if (is_redundant(*barrier, fork.has_value()))
        barrier->eraseFromParent();
    for (const StringRef name : {"__kmpc_critical", "__kmpc_critical_with_hint"})
      for_each(calls_in(*function, name), take_turns);
  }
  for (CallInst *request : calls_to(module, kAskForTeams))
    request->eraseFromParent();
  for (Function *function : defined_functions(module)) {
    for (CallInst *call : forks_in(*function))
      Fork{call}.is_teams() ? translate_teams({call}) : translate_parallel({call});
    if (function->hasFnAttribute(kIsKernel))
      mark_start_and_end(*function);
  }
}

} // namespace davit::flang
