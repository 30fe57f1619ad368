// Makes a whole group run a kernel that is written for its first thread, the leader. Every barrier
// that this leaves is reached by all threads of the group, as SPIR-V demands.
//
// Where it can, every thread runs the code between the regions, and only the leader writes memory.
// Otherwise the leader alone runs it, and comes out to a common loop to start each region.
#include "tools/link/openmp/passes.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>
#include <llvm/Transforms/Utils/Local.h>

using namespace llvm;

namespace davit {
namespace {

Value *is_leader(IRBuilder<> &builder) {
  return builder.CreateIsNull(call_runtime(builder, "__davit_group_thread"));
}

/// On AMD GPUs, the group's size is read from constant memory.
bool reads_constant(const Instruction &instruction) {
  constexpr unsigned kConstantSpace = 4;
  const auto *load = dyn_cast<LoadInst>(&instruction);
  return load && load->getPointerAddressSpace() == kConstantSpace;
}

BasicBlock *add_block(Function &function) {
  return BasicBlock::Create(function.getContext(), "", &function);
}

/// Leaves the entry block with nothing but the stack variables, and gives the block after it.
BasicBlock *split_entry(Function &function) {
  BasicBlock &entry = function.getEntryBlock();
  for (AllocaInst *variable : all_of_kind<AllocaInst>(function))
    if (variable->isStaticAlloca())
      variable->moveBefore(entry.begin());
  return entry.splitBasicBlock(entry.getFirstNonPHIOrDbgOrAlloca());
}

/// Turns a function into a loop. In each round a thread runs on to its next stop, and then all
/// threads meet at one barrier. They leave together when the leader has reached the end.
class Rounds {
public:
  enum class Who : uint8_t {
    Leader, ///< Only the leader runs the function.
    Some,   ///< All start it, and some may end early.
    All     ///< All come to the same stops.
  };

  Rounds(Function &function, ArrayRef<CallInst *> stops, Who who)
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
    builder_.CreateStore(
        builder_.CreateSelect(leader, builder_.getInt32(0),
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

    Value *notice =
        who == Who::All ? place : add_group_variable(*function.getParent(), 4, Align(4));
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

  /// Where to put what all threads do after the leader has come to the stop with this index.
  Instruction *add_common_work(size_t stop) {
    builder_.SetInsertPoint(add_block(*round_end_->getParent()));
    choice_->addCase(builder_.getInt32(stop + 1), builder_.GetInsertBlock());
    return builder_.CreateBr(round_end_);
  }

private:
  IRBuilder<> builder_;
  SwitchInst *choice_ = nullptr;
  BasicBlock *round_end_ = nullptr;
};

void meet_in_rounds(Function &function, ArrayRef<CallInst *> barriers, Rounds::Who who) {
  const Rounds rounds(function, barriers, who);
  for (CallInst *barrier : barriers)
    barrier->eraseFromParent();
}

/// The threads that a region leaves out must still come to each of its barriers.
void include_idle_threads_in_barriers(Function &region) {
  const std::vector<CallInst *> barriers = calls_to(region, kBarrier);
  if (barriers.empty() || region.getFnAttribute(kTeamRegion).getValueAsString() == kWholeGroup)
    return;
  meet_in_rounds(region, barriers, Rounds::Who::Some);
}

bool is_same_for_all_threads(Instruction &instruction) {
  return !instruction.mayReadOrWriteMemory() && isSafeToSpeculativelyExecute(&instruction);
}

/// The leader hands a region its arguments through group memory.
void run_regions_in_rounds(Function &kernel, ArrayRef<CallInst *> forks) {
  // Arguments that any thread can work out are taken from a copy next to the call, because
  // Rounds puts the originals on the leader's stack.
  for (CallInst *fork : forks) {
    IRBuilder<> builder(fork);
    for (Use &argument : fork->args())
      if (Value *copy = recompute(builder, argument, is_same_for_all_threads))
        argument.set(copy);
  }
  Rounds rounds(kernel, forks, Rounds::Who::Leader);
  const DataLayout &layout = kernel.getDataLayout();
  for (const auto [index, fork] : enumerate(forks)) {
    IRBuilder<> leader(fork);
    IRBuilder<> all(rounds.add_common_work(index));
    for (Use &argument : fork->args()) {
      Value *value = recompute(all, argument, is_same_for_all_threads);
      if (!value) {
        Type *type = argument->getType();
        Value *slot = add_group_variable(*kernel.getParent(), layout.getTypeAllocSize(type),
                                         layout.getABITypeAlign(type));
        leader.CreateStore(argument, slot);
        value = all.CreateLoad(type, slot);
      }
      argument.set(value);
    }
    fork->moveBefore(all.GetInsertPoint());
  }
}

/// Plans and builds the form in which all threads run the code between regions.
class Replication {
public:
  Replication(Function &kernel, ArrayRef<CallInst *> forks) : kernel_(kernel), forks_(forks) {
    split_entry(kernel);
    for (CallInst *fork : forks)
      fork->getParent()->splitBasicBlock(fork->getNextNode());
    common_.insert(&kernel.getEntryBlock());
    for (CallInst *fork : forks)
      for (BasicBlock *block : inverse_depth_first(fork->getParent()))
        common_.insert(block);
    for (BasicBlock *block : common_)
      for (BasicBlock *next : SetVector<BasicBlock *>(succ_begin(block), succ_end(block)))
        if (!common_.contains(next) && touches_memory(next))
          ends_.push_back(SplitBlockPredecessors(next, block, ""));
  }

  /// False if the code needs a single thread, or would spend its time at barriers.
  bool plan() {
    DenseMap<BasicBlock *, unsigned> last_accesses;
    for (bool changed = true; std::exchange(changed, false);)
      for (BasicBlock *block : concat<BasicBlock *const>(common_, ends_)) {
        unsigned before = 0;
        for (BasicBlock *previous : predecessors(block))
          before |= last_accesses[previous];
        for (Instruction &instruction : *block) {
          const Access access = common_.contains(block) ? access_of(instruction) : kByLeader;
          if (access == kImpossible)
            return false;
          if (access == kNone)
            continue;
          if ((before & ~access) || (before & kByRegion))
            barriers_.insert(common_.contains(block) ? &instruction : block->getTerminator());
          before = access;
        }
        changed |= std::exchange(last_accesses[block], before) != before;
      }

    const LoopInfo loops{DominatorTree(kernel_)};
    return barriers_.size() <= 4 * forks_.size() && none_of(barriers_, [&](Instruction *place) {
             const Loop *loop = loops.getLoopFor(place->getParent());
             return loop && none_of(forks_, [&](CallInst *fork) { return loop->contains(fork); });
           });
  }

  void build() {
    std::vector<Instruction *> writes;
    for (BasicBlock *block : common_)
      for (Instruction &instruction : *block)
        if (access_of(instruction) == kByLeader && !isa<LoadInst>(instruction))
          writes.push_back(&instruction);
    IRBuilder<> builder(kernel_.getEntryBlock().getTerminator());
    Value *leader = is_leader(builder);
    for (Instruction *place : barriers_) {
      builder.SetInsertPoint(place);
      call_runtime(builder, kBarrier);
    }
    for (Instruction *write : writes)
      write->moveBefore(SplitBlockAndInsertIfThen(leader, write, false)->getIterator());
    for (BasicBlock *end : ends_) {
      BasicBlock *exit = add_block(kernel_);
      IRBuilder<>(exit).CreateRetVoid();
      ReplaceInstWithInst(end->getTerminator(),
                          BranchInst::Create(end->getSingleSuccessor(), exit, leader));
    }
  }

private:
  /// Accesses of different kinds need a barrier between them, and so do two regions.
  enum Access : uint8_t { kNone = 0, kByAll = 1, kByLeader = 2, kByRegion = 4, kImpossible = 8 };

  static bool touches_memory(BasicBlock *start) {
    return any_of(depth_first(start), [](BasicBlock *block) {
      return any_of(*block, [](Instruction &instruction) {
        return instruction.mayReadFromMemory() || instruction.mayHaveSideEffects();
      });
    });
  }

  /// What the other threads compute for such a value does not matter.
  bool only_leader_uses(const Instruction &value, unsigned depth = 0) const {
    return all_of(value.users(), [&](const User *user) {
      const auto &next = *cast<Instruction>(user);
      return !common_.contains(const_cast<BasicBlock *>(next.getParent())) ||
             isa<StoreInst>(next) ||
             (depth < 4 && !next.mayReadFromMemory() && isSafeToSpeculativelyExecute(&next) &&
              only_leader_uses(next, depth + 1));
    });
  }

  Access access_of(Instruction &instruction) const {
    if (is_contained(forks_, &instruction))
      return kByRegion;
    if (const auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction);
        intrinsic && intrinsic->isAssumeLikeIntrinsic())
      return kNone;
    if (instruction.mayHaveSideEffects())
      return instruction.use_empty() ? kByLeader : kImpossible;
    if (!instruction.mayReadFromMemory() || reads_constant(instruction))
      return kNone;
    return isa<LoadInst>(instruction) && only_leader_uses(instruction) ? kByLeader : kByAll;
  }

  Function &kernel_;
  ArrayRef<CallInst *> forks_;
  SetVector<BasicBlock *> common_; ///< The blocks from which a region can be reached.
  std::vector<BasicBlock *> ends_; ///< From these on, only the leader has anything to do.
  SetVector<Instruction *> barriers_;
};

/// Whether, on every path, nothing touches shared memory between the barrier and the one before.
bool follows_barrier(CallInst *barrier) {
  SmallPtrSet<BasicBlock *, 8> seen;
  SmallVector<std::pair<BasicBlock *, BasicBlock::reverse_iterator>> paths{
      {barrier->getParent(), std::next(barrier->getReverseIterator())}};
  while (!paths.empty()) {
    const auto [block, from] = paths.pop_back_val();
    const auto access = std::find_if(from, block->rend(), [](const Instruction &instruction) {
      const Value *pointer = getLoadStorePointerOperand(&instruction);
      return instruction.mayReadOrWriteMemory() && !instruction.isLifetimeStartOrEnd() &&
             !reads_constant(instruction) &&
             !(pointer && isa<AllocaInst>(getUnderlyingObject(pointer)));
    });
    if (access != block->rend()) {
      if (callee_name(&*access) != kBarrier || &*access == barrier)
        return false;
      continue;
    }
    for (BasicBlock *previous : predecessors(block))
      if (seen.insert(previous).second)
        paths.emplace_back(previous, previous->rbegin());
  }
  return true;
}

} // namespace

void demote_registers(Function &function) {
  for (LifetimeIntrinsic *marker : all_of_kind<LifetimeIntrinsic>(function))
    marker->eraseFromParent();
  for (Instruction *value : all_of_kind(function))
    if (!isa<AllocaInst>(value) && any_of(value->users(), [&](const User *user) {
          return cast<Instruction>(user)->getParent() != value->getParent() || isa<PHINode>(user);
        }))
      DemoteRegToStack(*value);
  for (PHINode *phi : all_of_kind<PHINode>(function))
    DemotePHIToStack(phi);
}

void form_team(Function &kernel) {
  const std::vector<CallInst *> forks = forks_of(kernel);
  for (CallInst *fork : forks) {
    Function &region = *fork->getCalledFunction();
    include_idle_threads_in_barriers(region);
    // What was inferred for one thread does not hold for many.
    region.removeFnAttr(Attribute::Memory);
    region.removeFnAttr(Attribute::NoDuplicate);
    set_inlined(region, true);
  }
  kernel.removeFnAttr(Attribute::Memory);
  kernel.removeFnAttr(Attribute::NoSync);
  kernel.setConvergent();
  if (Replication replication(kernel, forks); replication.plan())
    replication.build();
  else
    run_regions_in_rounds(kernel, forks);
}

void merge_conditional_barriers(Function &kernel) {
  const std::vector<CallInst *> barriers = calls_to(kernel, kBarrier);
  if (!all_of(barriers, runs_exactly_once))
    meet_in_rounds(kernel, barriers, Rounds::Who::All);
}

void remove_redundant_barriers(Function &function) {
  for (CallInst *barrier : calls_to(function, kBarrier))
    if (follows_barrier(barrier))
      barrier->eraseFromParent();
}

} // namespace davit
