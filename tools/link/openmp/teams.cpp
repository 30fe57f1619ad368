#include "tools/link/openmp/teams.h"

#include "tools/link/ir/optimise.h"
#include "tools/link/openmp/state_machine.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

using namespace llvm;

namespace davit {
namespace {

/// The threads that a region leaves out return at once, but must still come to each of its
/// barriers.
void leave_out_idle_threads(Function &region) {
  IRBuilder<> builder(&*after_variables(region));
  Value *idle = builder.CreateNot(call_runtime(builder, "__davit_takes_part", region.getArg(0)));
  ReplaceInstWithInst(SplitBlockAndInsertIfThen(idle, builder.GetInsertPoint(), true),
                      ReturnInst::Create(builder.getContext()));
  StateMachine::merge_barriers(region, StateMachine::Who::Some);
}

void form_hardware_team(const Program &program, Function &kernel) {
  const std::vector<CallInst *> forks = forks_of(kernel);
  for (CallInst *fork : forks) {
    Function &region = *callee_of(fork);
    if (!has_whole_group(region))
      leave_out_idle_threads(region);
    // What was inferred for one thread does not hold for many.
    forget_effects(region);
    region.removeFnAttr(Attribute::NoDuplicate);
    set_inlined(region, true);
  }
  forget_effects(kernel);
  kernel.setConvergent();
  if (!build_spmd_mode(program, kernel, forks))
    build_generic_mode(kernel, forks);
}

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

bool reads_constant(const Instruction &instruction) {
  constexpr unsigned kConstantSpace = 4;
  const auto *load = dyn_cast<LoadInst>(&instruction);
  return load && load->getPointerAddressSpace() == kConstantSpace;
}

void form_teams(Program &program) {
  build_cooperative_mode(program);
  for (const Kernel &kernel : program.kernels)
    if (kernel.mode == Mode::Hardware)
      form_hardware_team(program, *kernel.function);
  run_passes(program.module, program.target, "always-inline,globaldce," + kTidy);
  for (const Kernel &kernel : program.kernels)
    for (CallInst *barrier : calls_in(*kernel.function, kBarrier))
      if (follows_barrier(barrier) &&
          program.apply(Optimisation::BarrierRemoval, *kernel.function, nullptr))
        barrier->eraseFromParent();
}

} // namespace davit
