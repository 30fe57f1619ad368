#include "tools/link/driver/pipeline.h"

#include "common/llvm/checked_accesses.h"
#include "tools/link/driver/image_builder.h"
#include "tools/link/driver/undefined.h"
#include "tools/link/driver/verifier.h"
#include "tools/link/front_end/clang_abi.h"
#include "tools/link/front_end/front_end.h"
#include "tools/link/lowering/lowering.h"
#include "tools/link/sanitizer/checks.h"
#include "tools/link/variants/variants.h"

#include <llvm/Transforms/Utils/Cloning.h>

using namespace llvm;

namespace davit {
namespace {

/// What all shapes start from. Nothing is optimised yet.
Status link_everything(Module &module, const BackEnd &back_end) {
  const Target &target = back_end.target;
  if (!calls_to(module, Entry::Premature).empty())
    return failure("some device code was optimised before linking; compile every file with "
                   "davit-cc, or with one of Davit's config files");
  prepare_program(module, target);
  DAVIT_TRY(link_libraries(module, target));
  if (!module.getModuleFlag(sanitizer::kModuleFlag))
    drop_heap_notes(module);
  DAVIT_TRY(normalise_calls(module));
  resolve_indirect_calls(module);
  translate_virtual_pointers(module);
  lower_static_destructors(module, target);
  back_end.add_kernels(module);
  normalise_parameters(module);
  prepare_for_shapes(module);
  return checkpoint(module, target, "", Stage::Linked);
}

Result<Shape> specialise(const Module &linked, const BackEnd &back_end, KernelShape kind,
                         StringSet<> &waiting_kernels) {
  Shape shape{kind == KernelShape::Gpu ? "gpu" : "cpu", CloneModule(linked)};
  Program program{*shape.module, back_end.target, kind, waiting_kernels};
  const auto run = [&](Stage stage, function_ref<void(Program &)> body) {
    body(program);
    return checkpoint(program.module, program.target, shape.name, stage);
  };
  DAVIT_TRY(run(Stage::Constructs, lower_constructs));
  DAVIT_TRY(run(Stage::Contexts, settle_contexts));
  for (const Kernel &kernel : program.kernels)
    back_end.bound_threads(*kernel.function, kernel.traits);
  DAVIT_TRY(run(Stage::Modes, choose_modes));
  DAVIT_TRY(run(Stage::Placement, place_variables));
  DAVIT_TRY(run(Stage::Teams, form_teams));
  DAVIT_TRY(run(Stage::CallStack, lower_call_stack));
  DAVIT_TRY(lower_soft_reals(program.module, program.target));
  release_math_functions(program);
  DAVIT_TRY(run(Stage::Variants, specialise_kernels));
  if (program.module.getModuleFlag(sanitizer::kModuleFlag))
    DAVIT_TRY(add_checks(program));
  DAVIT_TRY(run(Stage::Optimised, [&](Program &all) {
    back_end.optimise(all);
    use_launch_facts(all);
  }));
  DAVIT_TRY(check_everything_is_defined(program.module, back_end));

  for (const Kernel &kernel : program.kernels) {
    const Function &general = kernel.general ? *kernel.general : *kernel.function;
    shape.variants.push_back({general.getName().str(), kernel.function->getName().str(),
                              kernel.traits, kernel.workspace, kernel.facts});
    if (kernel.may_wait)
      waiting_kernels.insert(kernel.function->getName());
  }
  return shape;
}

} // namespace

Result<std::string> build_image(Module &program, const BackEnd &back_end) {
  const Target &target = back_end.target;
  DAVIT_TRY(link_everything(program, back_end));
  StringSet<> waiting_kernels;
  std::vector<Shape> shapes;
  shapes.push_back(DAVIT_UNWRAP(specialise(program, back_end, KernelShape::Gpu, waiting_kernels)));
  if (target.may_be_cpu && target.switches.is_on(Optimisation::CpuVariant))
    shapes.push_back(
        DAVIT_UNWRAP(specialise(program, back_end, KernelShape::Cpu, waiting_kernels)));
  return encode_shapes(shapes, back_end);
}

} // namespace davit
