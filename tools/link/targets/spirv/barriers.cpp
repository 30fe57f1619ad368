// Gives a kernel's barriers the one form that CPU drivers handle: each runs exactly once, or else
// all are merged in one loop. PoCL 7.1 miscompiles barriers under conditions, even uniform ones.
#include "tools/link/ir/variables.h"
#include "tools/link/lowering/lowering.h"
#include "tools/link/openmp/state_machine.h"
#include "tools/link/targets/spirv/legalise.h"

#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

using namespace llvm;

namespace davit {
namespace {

/// Of a kernel whose barriers are merged already.
constexpr StringRef kHasOneLoop = "davit-barriers-in-one-loop";

/// Sends every barrier and every return of `kernel` through one block, where the group decides as
/// one whether to go on.
void leave_together(Function &kernel, ArrayRef<CallInst *> barriers) {
  LLVMContext &context = kernel.getContext();
  BasicBlock *start = split_entry(kernel);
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
  for (ReturnInst *exit : all_of_kind<ReturnInst>(kernel))
    go_to_meeting(exit->getParent(), 0);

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
  // The kernel starts there too, or the loop would have a second way in, which PoCL miscompiles.
  builder.SetInsertPoint(resume);
  PHINode *next = builder.CreatePHI(builder.getInt32Ty(), 2);
  next->addIncoming(builder.getInt32(0), &kernel.getEntryBlock());
  next->addIncoming(place, meeting);
  kernel.getEntryBlock().getTerminator()->setSuccessor(0, resume);
  SwitchInst *dispatch = builder.CreateSwitch(next, start);
  for (uint32_t i = 0; i < barriers.size(); ++i) {
    go_to_meeting(barriers[i]->getParent(), i + 1);
    dispatch->addCase(builder.getInt32(i + 1), continuations[i]);
    barriers[i]->eraseFromParent();
  }
  std::vector<AllocaInst *> slots = all_of_kind<AllocaInst>(kernel);
  std::erase_if(slots, [](AllocaInst *slot) { return !isAllocaPromotable(slot); });
  DominatorTree dominators(kernel);
  PromoteMemToReg(slots, dominators);
}

} // namespace

void leave_failed_kernels_together(const Functions &failing) {
  for (Function *kernel : failing)
    if (const std::vector<CallInst *> barriers = calls_in(*kernel, kBarrier); !barriers.empty()) {
      leave_together(*kernel, barriers);
      kernel->addFnAttr(kHasOneLoop);
    }
}

bool has_conditional_barriers(Function &kernel) {
  const std::vector<CallInst *> barriers = calls_in(kernel, kBarrier);
  return !barriers.empty() && !kernel.hasFnAttribute(kHasOneLoop) &&
         !run_exactly_once(SmallVector<Instruction *>(barriers.begin(), barriers.end()));
}

void merge_conditional_barriers(Module &module) {
  for (Function *kernel : defined_functions(module))
    if (has_conditional_barriers(*kernel))
      StateMachine::merge_barriers(*kernel, StateMachine::Who::All);
}

} // namespace davit
