#include "common/abi/flang_marks.h"
#include "common/llvm/checked_accesses.h"
#include "tools/link/flang/flang.h"
#include "tools/link/flang/forks.h"
#include "tools/link/flang/steps.h"

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace davit::flang {
namespace {

/// Each of these steps replaces the function of a region, so the calls are found first.
void normalise_forks(Module &host, const Notes &notes) {
  const auto all_forks = [&] {
    std::vector<CallInst *> forks;
    for (Function *function : find_device_functions(host, notes))
      append_range(forks, forks_in(*function));
    return forks;
  };
  for (CallInst *fork : all_forks())
    normalise_fork(*fork);
  for (CallInst *fork : all_forks())
    move_teams_reduction(*fork);
  // From the inside, so that an outer region does not keep what only an inner one used.
  for (const std::vector<CallInst *> forks = all_forks(); CallInst *fork : reverse(forks))
    privatise_loop_variables(*fork, notes);
}

Status rebuild_all_loops(ArrayRef<Function *> functions, Processor processor, const Notes &notes) {
  for (Function *function : functions) {
    DAVIT_TRY(rebuild_loops(*function, processor, notes));
    if (processor == Processor::Host)
      doubt_simd_loops(*function);
  }
  return {};
}

/// Keeps the lines for messages, in a unit that asks for no tables.
void hide_lines(Module &module) {
  stripNonLineTableDebugInfo(module);
  NamedMDNode *units = module.getNamedMetadata("llvm.dbg.cu");
  if (!units || units->getNumOperands() == 0)
    return;
  auto *old = cast<DICompileUnit>(units->getOperand(0));
  DebugInfoFinder finder;
  finder.processModule(module);
  units->clearOperands();
  DIBuilder builder(module);
  DICompileUnit *unit =
      builder.createCompileUnit(old->getSourceLanguage(), old->getFile(), old->getProducer(),
                                old->isOptimized(), "", 0, "", DICompileUnit::NoDebug);
  builder.finalize();
  for (DISubprogram *function : finder.subprograms())
    if (function->getUnit())
      function->replaceUnit(unit);
}

bool defines_anything(const Module &module) {
  return any_of(module.global_values(), [](const GlobalValue &value) {
    return !value.isDeclaration() && !value.isDiscardableIfUnused();
  });
}

} // namespace

Result<DeviceCode> split(Module &host, StringRef fir, StringRef mlir, const SplitOptions &options) {
  const Notes notes(fir, mlir);
  if (!notes.refusals.empty())
    return failure("%s", notes.refusals.front().c_str());
  if (!options.keeps_debug_information)
    hide_lines(host);
  host.setModuleFlag(Module::Max, kFromFlang, 1U);
  if (options.sanitizes)
    host.setModuleFlag(Module::Max, sanitizer::kModuleFlag, 1U);

  repair_wide_atomics(host);
  normalise_forks(host, notes);
  repair_mappers(host);
  repair_alias_tags(host);
  DAVIT_TRY(Directive::for_each_in(host, notes, [&](Directive &directive) {
    DAVIT_TRY(separate_static_variables(directive, notes));
    localise_concurrent_variables(directive);
    return Status();
  }));
  ValueToValueMapTy copies;
  std::unique_ptr<Module> device = copy_device_code(host, notes, copies);
  const auto rewrite = [&](Directive &directive) -> Status {
    DAVIT_TRY(share_module_arrays(directive, copies));
    DAVIT_TRY(repair_maps(directive));
    DAVIT_TRY(repair_private_copies(directive, copies));
    if (Function *region = directive.is_region() ? callee_of(directive.fallback) : nullptr;
        region && !options.sanitizes)
      for (Function *function : {region, cast<Function>(copies[region])})
        localise_scalar_temporaries(directive, *function);
    if (directive.is_region())
      DAVIT_TRY(add_kernel(directive, copies, notes));
    directive.write();
    return {};
  };
  DAVIT_TRY(Directive::for_each_in(host, notes, rewrite));
  copies.clear();
  finish_device_code(*device, host, notes);
  DAVIT_TRY(
      rebuild_all_loops(find_device_functions(host, notes).getArrayRef(), Processor::Host, notes));
  // Without an image, a program would have no device for its data directives and routines.
  if (!defines_anything(*device) && !host.getFunction("_QQmain") && notes.directives.empty())
    return DeviceCode();
  connect_output(host, *device);
  list_saved_variables(host, notes);

  DeviceCode code{CloneModule(*device), std::move(device)};
  DAVIT_TRY(rebuild_all_loops(defined_functions(*code.for_host_device), Processor::Host, notes));
  adapt_to_host_device(*code.for_host_device);
  list_types_for_host_device(*code.for_host_device);

  Module &gpu = *code.for_gpus;
  DAVIT_TRY(rebuild_all_loops(defined_functions(gpu), Processor::Gpu, notes));
  for (Function *function : defined_functions(gpu)) {
    move_temporaries_to_stack(*function);
    use_atomic_instructions(*function);
  }
  translate_tasks(gpu);
  translate_constructs(gpu);
  adapt_library_calls(gpu);
  return code;
}

} // namespace davit::flang
