// Runs the repairs of the IR. They cannot be passes: GPU code is compiled without any, and so is
// the step of the host's compilation that has the source. But the bitcode writer counts as one.
#include "tools/cc/plugin/ir_repairs.h"

#include "common/abi/flang_marks.h"

#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>

using namespace llvm;

namespace davit::cc {

bool is_for_host_device(const Module &module) {
  return module.getModuleFlag("openmp-device") && !module.getTargetTriple().isGPU();
}

void before_first_pass(PassBuilder &builder, std::function<void(Module &)> repair) {
  builder.getPassInstrumentationCallbacks()->registerBeforeNonSkippedPassCallback(
      [done = false, repair = std::move(repair)](StringRef, Any unit) mutable {
        const auto *const *given = any_cast<const Module *>(&unit);
        // No analysis has run yet, so none goes stale.
        if (given && !std::exchange(done, true))
          repair(const_cast<Module &>(**given));
      });
}

void repair_before_first_pass(PassBuilder &builder) {
  before_first_pass(builder, [](Module &module) {
    drop_pointer_lookups(module);
    cast_pointer_arguments(module);
    pass_objects_in_place(module);
    drop_constructor_keys(module);
    mark_offloading_tasks(module);
    serialise_target_reductions(module);
    pass_lengths_to_reductions(module);
    set_task_reduction_lengths(module);
    widen_atomic_bits(module);
    keep_runtime_schedules_monotonic(module);
    take_variables_from_allocators(module);
    reach_variables_through_pointers(module);
    ask_for_teams_defaults(module);
    vectorise_no_loop_of_regions(module);
    refer_to_link_marker(module);
  });
}

void repair_fortran_before_first_pass(PassBuilder &builder) {
  before_first_pass(builder, [](Module &module) {
    if (!module.getModuleFlag(kFromFlang))
      return;
    mark_offloading_tasks(module);
    reach_variables_through_pointers(module);
    ask_for_teams_defaults(module);
    refer_to_link_marker(module);
  });
}

} // namespace davit::cc
