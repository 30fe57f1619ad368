// Proves that a region is one loop whose results do not depend on who runs which iteration. The
// number of its threads or teams is then Davit's to choose, whatever the program asked for.
#include "tools/link/openmp/constructs.h"

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

using namespace llvm;

namespace davit {
namespace {

constexpr Entry kLoopStarts[] = {Entry::ForStaticInit, Entry::DistributeStaticInit,
                                 Entry::DispatchInit};

/// What one instruction does to a variable.
struct Access {
  Instruction *instruction;
  bool reads;
  bool writes;
  bool replaces_all;
};

std::vector<Access> accesses_to(AllocaInst &variable) {
  std::vector<Access> accesses;
  SetVector<Value *> addresses;
  addresses.insert(&variable);
  const std::optional<TypeSize> size = variable.getAllocationSize(variable.getDataLayout());
  for (size_t i = 0; i < addresses.size(); ++i)
    for (const Use &use : addresses[i]->uses()) {
      auto *user = cast<Instruction>(use.getUser());
      const auto *copy = dyn_cast<MemIntrinsic>(user);
      const auto *length = copy ? dyn_cast<ConstantInt>(copy->getLength()) : nullptr;
      if (isa<GetElementPtrInst, AddrSpaceCastInst, PHINode, SelectInst>(user))
        addresses.insert(user);
      else if (user->isLifetimeStartOrEnd())
        accesses.push_back({user, false, false, true});
      else if (isa<LoadInst>(user) || (copy && use.getOperandNo() == 1))
        accesses.push_back({user, true, false, false});
      else if (isa<StoreInst>(user) && use.getOperandNo() == 1)
        accesses.push_back(
            {user, false, true,
             size == variable.getDataLayout().getTypeStoreSize(getLoadStoreType(user))});
      else if (copy)
        accesses.push_back({user, false, true, length && size && *size == length->getZExtValue()});
      else if (!isa<ICmpInst>(user))
        accesses.push_back({user, true, true, false});
    }
  return accesses;
}

class CarriedState {
public:
  CarriedState(Function &region, CallInst &start) : loops_(DominatorTree(region)) {
    const bool is_dispatched = entry_called(&start) == Entry::DispatchInit;
    for (CallInst *call :
         calls_in(region, {Entry::ForStaticInit, Entry::DistributeStaticInit, Entry::DispatchNext}))
      for (Value *argument : call->args())
        bookkeeping_.insert(argument->stripPointerCasts());
    for (CallInst *call : calls_in(region, Entry::ReduceTeam))
      reductions_.insert_range(ReductionCall(*call).slots);

    // The counter is the variable that starts as the lower bound.
    const Value *lower = is_dispatched ? calls_in(region, Entry::DispatchNext)
                                             .front()
                                             ->getArgOperand(DispatchNextArgument::kLower)
                                       : start.getArgOperand(StaticInitArgument::kLower);
    const std::vector<StoreInst *> stores = all_of_kind<StoreInst>(region);
    const auto first = find_if(stores, [&](StoreInst *store) {
      return getLoadStorePointerOperand(store->getValueOperand()) == lower &&
             !bookkeeping_.contains(store->getPointerOperand()->stripPointerCasts());
    });
    if (first == stores.end())
      return;
    const Value *counter = (*first)->getPointerOperand();
    bookkeeping_.insert(counter->stripPointerCasts());
    for (StoreInst *store : stores)
      if (store->getPointerOperand() == counter && isa<BinaryOperator>(store->getValueOperand()))
        if (const Loop *loop = loops_.getLoopFor(store->getParent()))
          iterations_.push_back(loop);
  }

  bool is_in(AllocaInst &variable) const {
    if (bookkeeping_.contains(&variable))
      return false;
    const std::vector<Access> accesses = accesses_to(variable);
    return iterations_.empty() || any_of(iterations_, [&](const Loop *loop) {
             return is_carried(accesses, *loop) && !(reductions_.contains(&variable) &&
                                                     only_accumulates(variable, accesses, *loop));
           });
  }

private:
  /// Whether the loop writes the variable, and an iteration may read it before replacing it.
  static bool is_carried(ArrayRef<Access> accesses, const Loop &loop) {
    DenseMap<BasicBlock *, const Access *> first_in;
    bool is_written = false;
    for (const Access &access : accesses) {
      if (!loop.contains(access.instruction))
        continue;
      is_written |= access.writes;
      if (!access.reads && !access.replaces_all)
        continue;
      const Access *&first = first_in[access.instruction->getParent()];
      if (!first || access.instruction->comesBefore(first->instruction))
        first = &access;
    }
    SetVector<BasicBlock *> blocks;
    blocks.insert(loop.getHeader());
    for (size_t i = 0; is_written && i < blocks.size(); ++i) {
      const Access *first = first_in.lookup(blocks[i]);
      if (first && first->reads)
        return true;
      if (!first)
        blocks.insert_range(make_filter_range(
            successors(blocks[i]), [&](BasicBlock *next) { return loop.contains(next); }));
    }
    return false;
  }

  /// Whether a partial result, once read, goes nowhere but back into its variable.
  static bool only_accumulates(AllocaInst &variable, ArrayRef<Access> accesses, const Loop &loop) {
    SetVector<Instruction *> partial;
    for (const Access &access : accesses)
      if (access.reads && loop.contains(access.instruction))
        partial.insert(access.instruction);
    const auto is_harmless = [&](const Instruction &instruction) {
      const auto *store = dyn_cast<StoreInst>(&instruction);
      return store ? getUnderlyingObject(store->getPointerOperand(), 0) == &variable
                   : !instruction.mayWriteToMemory();
    };
    for (size_t i = 0; i < partial.size(); ++i) {
      Instruction *step = partial[i];
      if (!is_harmless(*step))
        return false;
      // As in `if (x > greatest) greatest = x`, or its form with a question mark.
      if (step->isTerminator())
        for (BasicBlock *next : successors(step)) {
          const bool is_arm = next->getSinglePredecessor();
          BasicBlock *join = is_arm ? next->getSingleSuccessor() : next;
          if (!join || join->getSinglePredecessor() || (is_arm && !all_of(*next, is_harmless)))
            return false;
          partial.insert_range(make_pointer_range(join->phis()));
        }
      for (User *user : step->users())
        partial.insert(cast<Instruction>(user));
    }
    return true;
  }

  LoopInfo loops_;
  SmallVector<const Loop *, 2> iterations_;
  SmallPtrSet<const Value *, 8> bookkeeping_;
  SmallPtrSet<const Value *, 4> reductions_;
};

} // namespace

bool is_private(const Instruction &instruction) {
  const auto *copy = dyn_cast<MemIntrinsic>(&instruction);
  if (copy || isa<StoreInst>(instruction)) {
    SmallVector<const Value *> objects;
    getUnderlyingObjects(copy ? copy->getDest() : getLoadStorePointerOperand(&instruction), objects,
                         nullptr, 0);
    return all_of(objects, IsaPred<AllocaInst>);
  }
  const Function *callee = callee_of(&instruction);
  return !instruction.mayWriteToMemory() ||
         (callee && (callee->isIntrinsic() || effects_of(*callee) & effect::kBookkeeping));
}

bool only_shares_a_loop(Function &region) {
  const std::vector<CallInst *> starts = calls_in(region, kLoopStarts);
  if (starts.size() != 1)
    return false;
  const DominatorTree dominators(region);
  const std::vector<CallInst *> ends = calls_in(region, Entry::LoopEnd);
  const auto totals = map_to_vector(calls_in(region, Entry::ReduceTeam), [](CallInst *call) {
    return ReductionCall(*call).branch->getSuccessor(0);
  });
  return all_of(instructions(region), [&](const Instruction &instruction) {
    const auto is_before = [&](CallInst *call) { return dominators.dominates(call, &instruction); };
    return is_private(instruction) || (is_before(starts.front()) && none_of(ends, is_before)) ||
           any_of(totals, [&](BasicBlock *total) {
             return dominators.dominates(total, instruction.getParent());
           });
  });
}

bool carries_private_state(Function &region) {
  CallInst &start = *calls_in(region, kLoopStarts).front();
  // With these, one thread may well get every iteration.
  if (entry_called(&start) == Entry::DispatchInit &&
      is_contained(
          {Schedule::Dynamic, Schedule::Guided, Schedule::Auto},
          schedule_of(static_cast<int32_t>(constant_argument(start, DispatchInitArgument::kKind)))))
    return false;
  const CarriedState state(region, start);
  return any_of(all_of_kind<AllocaInst>(region),
                [&](AllocaInst *variable) { return state.is_in(*variable); });
}

} // namespace davit
