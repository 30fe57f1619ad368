#include "tools/link/openmp/state_machine.h"

#include "tools/link/ir/calls.h"
#include "tools/link/ir/variables.h"

#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit {

Value *is_leader(IRBuilder<> &builder) {
  return builder.CreateIsNull(call_runtime(builder, "__davit_group_thread"));
}

BasicBlock *split_entry(Function &function) {
  return function.getEntryBlock().splitBasicBlock(after_variables(function));
}

StateMachine::StateMachine(Function &function, ArrayRef<CallInst *> stops, Who who)
    : builder_(function.getContext()) {
  constexpr uint32_t kFinished = UINT32_MAX;
  SmallVector<BasicBlock *> continuations{split_entry(function)};
  for (CallInst *stop : stops)
    continuations.push_back(stop->getParent()->splitBasicBlock(stop->getNextNode()));
  demote_registers(function);
  const std::vector<ReturnInst *> returns = all_of_kind<ReturnInst>(function);
  BasicBlock *meeting = add_block(function);
  BasicBlock *resume = add_block(function);
  BasicBlock *exit = add_block(function);
  round_end_ = add_block(function);
  Type *word = builder_.getInt32Ty();

  Instruction *start = function.getEntryBlock().getTerminator();
  builder_.SetInsertPoint(start);
  Value *place = add_variable(builder_, word);
  Value *leader = who == Who::All ? builder_.getTrue() : is_leader(builder_);
  builder_.CreateStore(builder_.CreateSelect(leader, builder_.getInt32(0),
                                             builder_.getInt32(who == Who::Leader ? kFinished : 0)),
                       place);
  start->setSuccessor(0, resume);

  builder_.SetInsertPoint(resume);
  SwitchInst *jump = builder_.CreateSwitch(builder_.CreateLoad(word, place), meeting);
  for (const auto [index, block] : enumerate(continuations))
    jump->addCase(builder_.getInt32(index), block);
  const auto go_to_meeting = [&](Instruction *terminator, uint32_t next) {
    builder_.SetInsertPoint(terminator);
    builder_.CreateStore(builder_.getInt32(next), place);
    builder_.CreateBr(meeting);
    terminator->eraseFromParent();
  };
  for (const auto [index, stop] : enumerate(stops))
    go_to_meeting(stop->getParent()->getTerminator(), index + 1);
  for (ReturnInst *end : returns)
    go_to_meeting(end, kFinished);

  Value *notice = who == Who::All ? place : add_group_variable(*function.getParent(), 4, Align(4));
  builder_.SetInsertPoint(meeting);
  CallInst *barrier = call_runtime(builder_, kBarrier);
  choice_ = builder_.CreateSwitch(builder_.CreateLoad(word, notice), round_end_);
  choice_->addCase(builder_.getInt32(kFinished), exit);
  builder_.SetInsertPoint(exit);
  builder_.CreateRetVoid();
  builder_.SetInsertPoint(round_end_);
  builder_.SetInsertPoint(builder_.CreateBr(resume));
  if (who == Who::All)
    return;
  call_runtime(builder_, kBarrier);
  builder_.SetInsertPoint(SplitBlockAndInsertIfThen(leader, barrier, false));
  builder_.CreateStore(builder_.CreateLoad(word, place), notice);
}

Instruction *StateMachine::add_common_work(size_t stop) {
  builder_.SetInsertPoint(add_block(*round_end_->getParent()));
  choice_->addCase(builder_.getInt32(stop + 1), builder_.GetInsertBlock());
  return builder_.CreateBr(round_end_);
}

void StateMachine::merge_barriers(Function &function, Who who) {
  const std::vector<CallInst *> barriers = calls_in(function, kBarrier);
  if (barriers.empty())
    return;
  const StateMachine machine(function, barriers, who);
  for (CallInst *barrier : barriers)
    barrier->eraseFromParent();
}

} // namespace davit
