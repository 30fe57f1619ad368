// Ends a kernel in which a thread has failed, without a hardware trap.
//
// The failed thread stops. The others must not wait for it for ever, so they look at the Output
// buffer's failure wherever they wait, and stop too. SPIR-V has no way to stop a thread and needs
// all threads of a group at the same barrier, so there a kernel gets one barrier, which is also its
// only way out. Kernels that cannot fail keep their code.
#include "common/abi/output_abi.h"
#include "tools/link/libraries.h"
#include "tools/link/openmp/passes.h"
#include "tools/link/pipeline.h"

#include <llvm/ADT/SCCIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/Local.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

namespace davit {
namespace {

using namespace llvm;

bool is_barrier(const Function &function) {
  const StringRef name = function.getName();
  return function.isDeclaration() &&
         (name.contains("__spirv_ControlBarrier") || name.starts_with("llvm.nvvm.barrier") ||
          name == "llvm.amdgcn.s.barrier");
}

SmallVector<CallInst *> calls_in(Function &function, function_ref<bool(Function &)> wanted) {
  SmallVector<CallInst *> calls;
  for (Instruction &instruction : instructions(function))
    if (auto *call = dyn_cast<CallInst>(&instruction))
      if (Function *callee = call->getCalledFunction(); callee && wanted(*callee))
        calls.push_back(call);
  return calls;
}

SmallVector<Function *> kernels_reaching(Function &callee) {
  SmallVector<Function *> kernels;
  for (Function &function : *callee.getParent())
    if (is_kernel(function) && reachable_from(function).contains(&callee))
      kernels.push_back(&function);
  return kernels;
}

Value *load_failure(IRBuilder<> &builder) {
  const FunctionCallee launch_value = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      kLaunchValueFunction, builder.getInt64Ty(), builder.getInt32Ty());
  Value *output = builder.CreateCall(launch_value,
                                     builder.getInt32(static_cast<uint32_t>(LaunchValue::Output)));
  Value *address = builder.CreateAdd(output, builder.getInt64(offsetof(OutputHeader, failure)));
  LoadInst *failure =
      builder.CreateLoad(builder.getInt32Ty(), builder.CreateIntToPtr(address, builder.getPtrTy()));
  failure->setAtomic(AtomicOrdering::Monotonic);
  return failure;
}

/// Could a loop around `instruction` be waiting for another thread to change something?
bool polls(const Instruction &instruction) {
  if (const auto *update = dyn_cast<AtomicRMWInst>(&instruction))
    return !update->use_empty();
  return isa<AtomicCmpXchgInst>(instruction) ||
         (isa<LoadInst>(instruction) && (instruction.isAtomic() || instruction.isVolatile()));
}

void stop_waiting_after_failure(Function &function, Function &stop, const Target &target) {
  SmallVector<Instruction *> waits;
  for (auto cycle = scc_begin(&function); !cycle.isAtEnd(); ++cycle)
    if (cycle.hasCycle())
      for (BasicBlock *block : *cycle)
        if (const auto poll = find_if(*block, polls); poll != block->end())
          waits.push_back(&*poll);
  if (!target.is_spirv())
    append_range(waits, calls_in(function, is_barrier));
  for (Instruction *wait : waits) {
    Instruction *next = wait->getNextNode();
    IRBuilder<> builder(next);
    Value *failed = builder.CreateIsNotNull(load_failure(builder));
    builder.SetInsertPoint(SplitBlockAndInsertIfThen(failed, next, /*Unreachable=*/true));
    builder.CreateCall(&stop);
  }
}

/// Sends every barrier and every return of `kernel` through one block, where the group decides as
/// one whether to go on.
void merge_barriers(Function &kernel, ArrayRef<CallInst *> barriers) {
  LLVMContext &context = kernel.getContext();
  SmallVector<BasicBlock *> continuations;
  for (CallInst *barrier : barriers)
    continuations.push_back(SplitBlock(barrier->getParent(), barrier->getNextNode()));
  demote_registers(kernel);

  auto *meeting = BasicBlock::Create(context, "meeting", &kernel);
  IRBuilder<> builder(meeting);
  PHINode *place = builder.CreatePHI(builder.getInt32Ty(), 0);
  const auto go_to_meeting = [&](BasicBlock *block, uint32_t then) {
    block->getTerminator()->eraseFromParent();
    IRBuilder<>(block).CreateBr(meeting);
    place->addIncoming(builder.getInt32(then), block);
  };
  for (BasicBlock &block : kernel)
    if (isa_and_nonnull<ReturnInst>(block.getTerminator()))
      go_to_meeting(&block, 0);

  // Another group may fail at any moment, so the threads agree on one reading: the last stored.
  auto *verdict =
      new GlobalVariable(*kernel.getParent(), builder.getInt32Ty(), false,
                         GlobalValue::InternalLinkage, UndefValue::get(builder.getInt32Ty()),
                         "group_has_failed", nullptr, GlobalValue::NotThreadLocal, kGroupSpace);
  verdict->setAlignment(Align(sizeof(uint32_t)));
  builder.Insert(barriers[0]->clone());
  builder.CreateStore(load_failure(builder), verdict)->setAtomic(AtomicOrdering::Monotonic);
  builder.Insert(barriers[0]->clone());
  Value *failed = builder.CreateIsNotNull(builder.CreateLoad(builder.getInt32Ty(), verdict));
  auto *leave = BasicBlock::Create(context, "leave", &kernel);
  auto *resume = BasicBlock::Create(context, "resume", &kernel);
  builder.CreateCondBr(builder.CreateOr(failed, builder.CreateIsNull(place)), leave, resume);
  IRBuilder<>(leave).CreateRetVoid();
  SwitchInst *dispatch = IRBuilder<>(resume).CreateSwitch(place, continuations[0]);
  for (uint32_t i = 0; i < barriers.size(); ++i) {
    go_to_meeting(barriers[i]->getParent(), i + 1);
    if (i > 0)
      dispatch->addCase(builder.getInt32(i + 1), continuations[i]);
    barriers[i]->eraseFromParent();
  }
  std::vector<AllocaInst *> slots = all_of_kind<AllocaInst>(kernel);
  std::erase_if(slots, [](AllocaInst *slot) { return !isAllocaPromotable(slot); });
  DominatorTree dominators(kernel);
  PromoteMemToReg(slots, dominators);
}

/// On SPIR-V a thread can only leave from the kernel function itself.
void return_on_failure(Function &kernel, Function &stop) {
  const auto stops_or_waits = [&](Function &callee) {
    return !callee.isDeclaration() && any_of(reachable_from(callee), [&](Function *function) {
      return function == &stop || is_barrier(*function);
    });
  };
  for (bool inlined = true; std::exchange(inlined, false);)
    for (CallInst *call : calls_in(kernel, stops_or_waits)) {
      InlineFunctionInfo info;
      inlined |= InlineFunction(*call, info).isSuccess();
    }
  removeUnreachableBlocks(kernel);
  for (CallInst *call : calls_in(kernel, [&](Function &callee) { return &callee == &stop; })) {
    BasicBlock *block = call->getParent();
    changeToUnreachable(call);
    block->getTerminator()->eraseFromParent();
    IRBuilder<>(block).CreateRetVoid();
  }
  if (const SmallVector<CallInst *> barriers = calls_in(kernel, is_barrier); !barriers.empty())
    merge_barriers(kernel, barriers);
}

using Blocks = SetVector<BasicBlock *>;

Blocks blocks_that_can_return(Function &function) {
  Blocks found;
  for (BasicBlock &block : function)
    if (isa<ReturnInst>(block.getTerminator()))
      found.insert(&block);
  for (size_t i = 0; i < found.size(); ++i)
    found.insert_range(predecessors(found[i]));
  return found;
}

/// Gives `from` its own copy of the dead end at `first`, which seems to go on to `onward`.
void rejoin(BasicBlock *from, BasicBlock *first, BasicBlock *onward) {
  Blocks dead_end;
  dead_end.insert(first);
  for (size_t i = 0; i < dead_end.size(); ++i)
    dead_end.insert_range(successors(dead_end[i]));
  ValueToValueMapTy copy_of;
  SmallVector<BasicBlock *> copies;
  for (BasicBlock *block : dead_end)
    copy_of[block] = copies.emplace_back(CloneBasicBlock(block, copy_of, "", from->getParent()));
  remapInstructionsInBlocks(copies, copy_of);
  for (PHINode &phi : first->phis())
    phi.removeIncomingValueIf([&](unsigned i) { return phi.getIncomingBlock(i) == from; }, false);
  from->getTerminator()->replaceSuccessorWith(first, copies.front());
  for (BasicBlock *copy : copies) {
    for (PHINode &phi : copy->phis())
      phi.removeIncomingValueIf(
          [&](unsigned i) { return !is_contained(predecessors(copy), phi.getIncomingBlock(i)); });
    if (!isa<UnreachableInst>(copy->getTerminator()))
      continue;
    copy->getTerminator()->eraseFromParent();
    IRBuilder<>(copy).CreateBr(onward);
    for (PHINode &phi : onward->phis())
      phi.addIncoming(phi.getIncomingValueForBlock(from), copy);
  }
}

void rejoin_dead_ends(Function &function) {
  const Blocks returning = blocks_that_can_return(function);
  const auto returns = [&](BasicBlock *block) { return returning.contains(block); };
  for (BasicBlock *block : returning) {
    const Blocks next(succ_begin(block), succ_end(block));
    // A bare `unreachable` is a case that cannot happen, not a failure.
    for (BasicBlock *dead_end : next)
      if (!returns(dead_end) && !isa<UnreachableInst>(dead_end->getFirstNonPHIOrDbg()))
        rejoin(block, dead_end, *find_if(next, returns));
  }
  removeUnreachableBlocks(function);
}

} // namespace

void fail_without_delay(Module &module) {
  Function *end = Intrinsic::getDeclarationIfExists(&module, Intrinsic::amdgcn_endpgm);
  if (!end)
    return;
  // The same instruction, but the back end does not know that it ends the wave.
  InlineAsm *hidden_end = InlineAsm::get(end->getFunctionType(), "s_endpgm", "~{memory}", true);
  for (Function &function : module) {
    if (function.isDeclaration())
      continue;
    function.removeFnAttr(Attribute::NoReturn);
    for (CallInst *call : calls_in(function, [](Function &) { return true; })) {
      call->removeFnAttr(Attribute::NoReturn);
      if (call->getCalledFunction() == end)
        call->setCalledOperand(hidden_end);
    }
  }
  for (Function &function : module)
    if (!function.isDeclaration())
      rejoin_dead_ends(function);
}

void end_failed_threads(Module &module, const Target &target) {
  Function *stop = module.getFunction("__davit_stop_thread");
  if (!stop)
    return;
  Functions may_wait_in_vain;
  for (Function *kernel : kernels_reaching(*stop))
    may_wait_in_vain.insert_range(reachable_from(*kernel));
  for (Function *function : may_wait_in_vain)
    if (!function->isDeclaration() && !function->hasFnAttribute(kNeverWaits))
      stop_waiting_after_failure(*function, *stop, target);

  if (target.is_spirv()) {
    for (Function *kernel : kernels_reaching(*stop)) {
      kernel->removeFnAttr(Attribute::NoReturn);
      return_on_failure(*kernel, *stop);
    }
  } else {
    const Intrinsic::ID instruction = target.architecture == Architecture::Amdgcn
                                          ? Intrinsic::ID{Intrinsic::amdgcn_endpgm}
                                          : Intrinsic::ID{Intrinsic::nvvm_exit};
    stop->replaceAllUsesWith(Intrinsic::getOrInsertDeclaration(&module, instruction));
  }
  run_passes(module, target, "globaldce");
}

} // namespace davit
