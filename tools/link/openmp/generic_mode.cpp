// Generic mode: the leader alone runs the code between parallel regions, and comes out to a loop of
// the whole group to start each. It hands over the arguments through group memory.
//
//   a; region(x); b;    =>    loop { if (leader) run on to the next stop;
//                                    barrier; if (stop is 1) region(x); barrier; }
#include "tools/link/ir/variables.h"
#include "tools/link/openmp/state_machine.h"
#include "tools/link/openmp/teams.h"

#include <llvm/Analysis/ValueTracking.h>

using namespace llvm;

namespace davit {
namespace {

bool is_same_for_all_threads(Instruction &instruction) {
  return !instruction.mayReadOrWriteMemory() && isSafeToSpeculativelyExecute(&instruction);
}

} // namespace

void build_generic_mode(Function &kernel, ArrayRef<CallInst *> forks) {
  // Arguments that any thread can work out are taken from a copy next to the call, because
  // the state machine puts the originals on the leader's stack.
  for (CallInst *fork : forks) {
    IRBuilder<> builder(fork);
    for (Use &argument : fork->args())
      if (Value *copy = recompute(builder, argument, is_same_for_all_threads))
        argument.set(copy);
  }
  StateMachine machine(kernel, forks, StateMachine::Who::Leader);
  const DataLayout &layout = kernel.getDataLayout();
  for (const auto [index, fork] : enumerate(forks)) {
    IRBuilder<> leader(fork);
    IRBuilder<> all(machine.add_common_work(index));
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

} // namespace davit
