#include "tools/link/openmp/teams.h"

#include "tools/link/ir/optimise.h"
#include "tools/link/openmp/state_machine.h"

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
    remove_needless_barriers(program, *kernel.function);
}

} // namespace davit
