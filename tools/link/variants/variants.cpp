#include "tools/link/variants/variants.h"

#include "tools/link/ir/optimise.h"
#include "tools/link/openmp/teams.h"

using namespace llvm;

namespace davit {
namespace {

/// A second copy of a larger kernel would cost more time to compile than it is likely to save.
constexpr unsigned kLargestSpecialised = 20000;

std::optional<Kernel> specialise(const Program &program, Kernel &general, const ArrayUses &arrays) {
  Function &function = *general.function;
  const char *against_single_pass = find_loop_facts(general);
  const bool is_cpu = program.shape == KernelShape::Cpu;
  const bool has_loop = general.traits.work_unit != WorkUnit::None;
  if (general.mode == Mode::Cooperative || (general.traits.max_threads == 1 && !has_loop))
    return {};
  const char *too_large =
      function.getInstructionCount() > kLargestSpecialised ? "it is very large" : nullptr;
  const bool is_single_pass = has_loop && !is_cpu &&
                              program.apply(Optimisation::SinglePass, function,
                                            too_large ? too_large : against_single_pass);
  std::vector<ArrayUse> uses = arrays.of(function);
  const bool is_disjoint =
      !uses.empty() && program.apply(Optimisation::DisjointArrays, function, too_large);
  const char *against_read_only = arrays.obstacle_to_read_only(function);
  const bool is_read_only =
      (against_read_only || (is_disjoint && !all_of(uses, std::mem_fn(&ArrayUse::is_written)))) &&
      program.apply(Optimisation::ReadOnlyLoads, function, against_read_only);
  if (!is_single_pass && !is_disjoint)
    return {};

  Kernel special = general;
  special.general = &function;
  special.function = copy_function(function);
  special.function->setName(function.getName() + "_fast");
  special.function->setLinkage(function.getLinkage());
  special.function->setVisibility(function.getVisibility());
  if (is_single_pass)
    assume_single_pass(special);
  if (is_disjoint) {
    special.facts.arrays = std::move(uses);
    arrays.assume_disjoint(function, *special.function, is_read_only);
  }
  return special;
}

} // namespace

void specialise_kernels(Program &program) {
  Module &module = program.module;
  run_passes(module, program.target, kRecoverPointerCasts + ",function(dce)");
  for (Kernel &kernel : program.kernels)
    inline_private_captures(program, kernel);
  const ArrayUses arrays(module);
  std::vector<Kernel> kernels;
  for (Kernel &general : program.kernels) {
    std::optional<Kernel> special = specialise(program, general, arrays);
    kernels.push_back(general);
    if (special)
      kernels.push_back(std::move(*special));
  }
  program.kernels = std::move(kernels);
  answer(module, kIsSinglePass, [](Function *) { return false; });
  for (const Kernel &kernel : program.kernels)
    if (kernel.facts.is_single_pass) {
      run_passes(*kernel.function, program.target, "sccp,simplifycfg,instsimplify,simplifycfg");
      remove_needless_barriers(program, *kernel.function);
    }
}

void use_launch_facts(Program &program) {
  if (program.shape == KernelShape::Cpu)
    return;
  for (Kernel &kernel : program.kernels) {
    if (program.is_on(Optimisation::Reciprocals) && multiply_by_reciprocals(kernel, program.target))
      program.apply(Optimisation::Reciprocals, *kernel.function, nullptr);
    if (program.is_on(Optimisation::WideAccesses) && assume_alignment(kernel))
      program.apply(Optimisation::WideAccesses, *kernel.function, nullptr);
  }
}

} // namespace davit
