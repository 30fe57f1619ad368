// SPMD mode: every thread runs the code between parallel regions, and only the leader writes
// memory. Barriers go where accesses of different kinds meet.
//
//   *p = x; region(x);    =>    if (leader) *p = x; barrier; region(x);
#include "common/llvm/conditions.h"
#include "common/llvm/differences.h"
#include "tools/link/openmp/state_machine.h"
#include "tools/link/openmp/teams.h"

#include <llvm/ADT/DepthFirstIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit {
namespace {

class SpmdForm {
public:
  SpmdForm(Function &kernel, ArrayRef<CallInst *> forks) : kernel_(kernel), forks_(forks) {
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

  /// Gives the obstacle, if there is one.
  const char *plan() {
    DenseMap<BasicBlock *, unsigned> last_accesses;
    for (bool changed = true; std::exchange(changed, false);)
      for (BasicBlock *block : concat<BasicBlock *const>(common_, ends_)) {
        unsigned before = 0;
        for (BasicBlock *previous : predecessors(block))
          before |= last_accesses[previous];
        for (Instruction &instruction : *block) {
          const Access access = common_.contains(block) ? access_of(instruction) : kByLeader;
          if (access == kImpossible)
            return "its serial code uses the result of an atomic operation or of a call with "
                   "effects";
          if (access == kNone)
            continue;
          if ((before & ~access) || (before & kByRegion))
            barriers_.insert(common_.contains(block) ? &instruction : block->getTerminator());
          before = access;
        }
        changed |= std::exchange(last_accesses[block], before) != before;
      }

    const LoopInfo loops{DominatorTree(kernel_)};
    const bool is_cheap =
        barriers_.size() <= 4 * forks_.size() && none_of(barriers_, [&](Instruction *place) {
          const Loop *loop = loops.getLoopFor(place->getParent());
          return loop && none_of(forks_, [&](CallInst *fork) { return loop->contains(fork); });
        });
    return is_cheap ? nullptr : "its serial code would spend its time at barriers";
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
      run_only_if(leader, write);
    for (BasicBlock *end : ends_) {
      BasicBlock *exit = add_block(kernel_);
      IRBuilder<>(exit).CreateRetVoid();
      ReplaceInstWithInst(end->getTerminator(),
                          CondBrInst::Create(leader, end->getSingleSuccessor(), exit));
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

} // namespace

bool build_spmd_mode(const Program &program, Function &kernel, ArrayRef<CallInst *> forks) {
  SpmdForm form(kernel, forks);
  if (!program.apply(Optimisation::SpmdMode, kernel, form.plan()))
    return false;
  form.build();
  return true;
}

} // namespace davit
