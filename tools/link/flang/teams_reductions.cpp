// Gives each team one copy of the variables of a `teams` reduction, which Flang never does unless
// the construct is `teams distribute`.
//
// For `teams distribute parallel do reduction`, Flang gives each thread a copy for the team, and
// ends with a second reduction among the threads. Nothing then keeps the teams from updating the
// variable at once. So that copy moves to where the team's leader has it:
//
//   teams: fork(region)                        teams: start(copy); fork(region, &copy); add(copy)
//   region: start(copy); loop; add(copy)  =>   region: loop
//
// If the variable is used outside of one `distribute`, Flang makes one copy for all teams:
//
//   start(copy); fork_teams(teams, &copy); add(copy)  =>  teams: start(copy); …; add(copy)
#include "tools/link/flang/forks.h"
#include "tools/link/flang/steps.h"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>

using namespace llvm;

namespace davit::flang {
namespace {

/// The blocks from `first` up to `end`, which is not one of them.
struct Stretch {
  Stretch(BasicBlock *first, BasicBlock *end, const DominatorTree &dominators)
      : first(first), end(end) {
    dominators.getDescendants(first, blocks);
    erase_if(blocks, [&](BasicBlock *block) { return dominators.dominates(end, block); });
  }

  /// Takes it out of its function, and puts it before the instruction.
  void move_before(Instruction *place) const {
    BasicBlock *before = place->getParent();
    BasicBlock *after = before->splitBasicBlock(place);
    first->getSinglePredecessor()->getTerminator()->replaceSuccessorWith(first, end);
    before->getTerminator()->setSuccessor(0, first);
    for (BasicBlock *block : blocks) {
      block->getTerminator()->replaceSuccessorWith(end, after);
      after->getParent()->splice(after->getIterator(), block->getParent(), block->getIterator());
    }
  }

  BasicBlock *first;
  BasicBlock *end;
  SmallVector<BasicBlock *> blocks;
};

/// Directly in `teams`, libomp would wait for threads that are in no region. And a reduction within
/// a loop there is not that of the teams.
void leave_leader_alone(Function &teams) {
  for (CallInst *barrier : calls_in(teams, "__kmpc_barrier"))
    barrier->eraseFromParent();
  const LoopInfo loops{DominatorTree(teams)};
  for (CallInst *call : all_of_kind<CallInst>(teams))
    if (const StringRef name = callee_name(call);
        (name.starts_with("__kmpc_reduce") || name.starts_with("__kmpc_end_reduce")) &&
        loops.getLoopFor(call->getParent()))
      replace(call, call->use_empty() ? nullptr : ConstantInt::get(call->getType(), 1));
}

void drop_place(Instruction &instruction, const DebugLoc &instead) {
  instruction.dropDbgRecords();
  instruction.setDebugLoc(instead);
  instruction.setMetadata(LLVMContext::MD_loop, nullptr);
}

class MoveOutOfThreads {
public:
  explicit MoveOutOfThreads(CallInst &call) : fork_{&call}, teams_(*call.getFunction()) {}

  void run(const Stretch &start, const Stretch &finish) {
    CallInst *request = fork_.request();
    start.move_before(fork_.call);
    if (request)
      request->moveBefore(fork_.call->getIterator());
    finish.move_before(fork_.call->getNextNode());
    for (BasicBlock *block : concat<BasicBlock *const>(start.blocks, finish.blocks))
      for (Instruction &instruction : make_early_inc_range(*block))
        if (callee_name(&instruction) == "__kmpc_barrier")
          instruction.eraseFromParent();
        else
          adopt(instruction);

    const auto is_in_region = [&](const Use &use) {
      return cast<Instruction>(use.getUser())->getFunction() != &teams_;
    };
    erase_if(moved_, [&](Value *value) { return none_of(value->uses(), is_in_region); });
    for (auto [value, inside] : zip(moved_, fork_.capture(moved_)))
      value->replaceUsesWithIf(inside, is_in_region);
  }

private:
  void adopt(Instruction &instruction) {
    drop_place(instruction, fork_.call->getDebugLoc());
    moved_.push_back(&instruction);
    for (Use &operand : instruction.operands())
      operand = in_teams(operand);
  }

  Value *in_teams(Value *value) {
    if (auto *parameter = dyn_cast<Argument>(value); parameter && parameter->getParent() != &teams_)
      return fork_.call->getArgOperand(parameter->getArgNo() + Fork::kFirstCapture -
                                       Fork::kFirstParameter);
    auto *instruction = dyn_cast<Instruction>(value);
    if (!instruction || instruction->getFunction() == &teams_)
      return value;
    if (isa<AllocaInst>(instruction)) {
      instruction->moveBefore(teams_.front().begin());
      adopt(*instruction);
      return value;
    }
    // What else the region has by then are its captures, in their own types.
    Instruction *copy = instruction->clone();
    adopt(*copy);
    copy->insertBefore(first_moved_place());
    return copy;
  }

  BasicBlock::iterator first_moved_place() const {
    return block_named(teams_, "omp.reduction.init")->getSinglePredecessor()->back().getIterator();
  }

  Fork fork_;
  Function &teams_;
  SmallVector<Value *> moved_;
};

/// The block that follows all code of the reduction that starts at `finalize`.
BasicBlock *end_of_reduction(BasicBlock &finalize) {
  Instruction *next = finalize.getTerminator();
  for (Instruction &instruction : finalize)
    if (callee_name(&instruction) == "__kmpc_barrier")
      next = instruction.getNextNode();
  for (BasicBlock *block : ReversePostOrderTraversal(&finalize))
    if (block->getName().starts_with("omp.reduction.cleanup"))
      next = block->getTerminator();
  return next->getParent()->splitBasicBlock(next);
}

/// Puts the request for teams, and what it computes since `start`, right before their fork.
void keep_with_fork(Value *value, CallInst &fork, const Stretch &start) {
  auto *instruction = dyn_cast<Instruction>(value);
  if (!instruction || !is_contained(start.blocks, instruction->getParent()))
    return;
  for (Value *operand : instruction->operand_values())
    keep_with_fork(operand, fork, start);
  instruction->moveBefore(fork.getIterator());
}

/// Gives the function of the teams, which is a new one if the reduction has moved there.
Function *move_into_teams(Fork fork) {
  Function &outer = *fork.call->getFunction();
  BasicBlock *init = block_named(outer, "omp.reduction.init");
  BasicBlock *finalize = block_named(outer, "reduce.finalize");
  if (!init || !finalize || all_of_kind<ReturnInst>(*fork.body()).size() != 1)
    return fork.body();
  BasicBlock *with_fork = fork.call->getParent()->splitBasicBlock(fork.call);
  BasicBlock *after_fork = with_fork->splitBasicBlock(fork.call->getNextNode());
  BasicBlock *end = end_of_reduction(*finalize);
  const DominatorTree dominators(outer);
  const Stretch start(init, with_fork, dominators);
  const Stretch finish(after_fork, end, dominators);
  for (CallInst *request : calls_in(outer, "__kmpc_push_num_teams_51"))
    keep_with_fork(request, *fork.call, start);

  SetVector<Instruction *> moved;
  for (BasicBlock *block : concat<BasicBlock *const>(start.blocks, finish.blocks))
    moved.insert_range(make_pointer_range(*block));
  const auto is_moved = [&](Value *value) { return moved.contains(dyn_cast<Instruction>(value)); };
  std::vector<AllocaInst *> copies = all_of_kind<AllocaInst>(outer);
  erase_if(copies, [&](AllocaInst *variable) {
    return !variable->isStaticAlloca() || none_of(variable->users(), is_moved) ||
           any_of(variable->users(),
                  [&](User *user) { return user != fork.call && !is_moved(user); });
  });
  moved.insert_range(copies);
  SetVector<Value *> needed;
  for (Instruction *instruction : moved)
    for (Value *operand : instruction->operand_values())
      if (isa<Argument, Instruction>(operand) && !is_moved(operand))
        needed.insert(operand);

  for (auto [value, inside] : zip(needed, fork.capture(needed.getArrayRef())))
    value->replaceUsesWithIf(inside, [&](const Use &use) { return is_moved(use.getUser()); });
  Function &teams = *fork.body();
  for (AllocaInst *copy : copies)
    copy->moveBefore(teams.front().begin());
  start.move_before(teams.front().getTerminator());
  finish.move_before(all_of_kind<ReturnInst>(teams).front());
  DISubprogram *scope = teams.getSubprogram();
  for (Instruction *instruction : moved)
    drop_place(*instruction,
               scope ? DILocation::get(teams.getContext(), scope->getLine(), 0, scope) : nullptr);
  for (const Use &capture : fork.captures())
    if (is_moved(capture))
      parameter_for(capture)->replaceAllUsesWith(capture);
  fork.capture({});
  return fork.body();
}

} // namespace

void move_teams_reduction(CallInst &fork) {
  Function &region = *Fork{&fork}.body();
  BasicBlock *loop = block_named(region, "distribute.alloca");
  if (Fork{&fork}.is_teams())
    return leave_leader_alone(*move_into_teams(Fork{&fork}));
  if (!loop)
    return;
  const DominatorTree dominators(region);
  for (BasicBlock &block : region)
    if (block.getName().starts_with("omp.reduction.init") && dominators.dominates(&block, loop))
      return MoveOutOfThreads(fork).run(
          {&block, loop, dominators},
          {block_named(region, "distribute.exit"),
           block_named(region, "omp.par.pre_finalize")->getSinglePredecessor(), dominators});
}

} // namespace davit::flang
