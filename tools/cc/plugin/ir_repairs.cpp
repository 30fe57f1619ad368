// Runs the repairs of the IR. They cannot be passes: GPU code is compiled without any, and so is
// the step of the host's compilation that has the source. But the bitcode writer counts as one.
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>

using namespace llvm;

namespace davit::cc {

bool is_for_host_device(const Module &module) {
  return module.getModuleFlag("openmp-device") && !module.getTargetTriple().isGPU();
}

void repair_before_first_pass(PassBuilder &builder) {
  builder.getPassInstrumentationCallbacks()->registerBeforeNonSkippedPassCallback(
      [done = false](StringRef, Any unit) mutable {
        const auto *const *given = any_cast<const Module *>(&unit);
        if (!given || std::exchange(done, true))
          return;
        // No analysis has run yet, so none goes stale.
        Module &module = const_cast<Module &>(**given);
        cast_pointer_arguments(module);
        mark_offloading_tasks(module);
        pass_lengths_to_reductions(module);
        widen_atomic_bits(module);
        keep_runtime_schedules_monotonic(module);
        take_variables_from_allocators(module);
        reach_variables_through_pointers(module);
        ask_for_teams_defaults(module);
        refer_to_link_marker(module);
      });
}

} // namespace davit::cc
