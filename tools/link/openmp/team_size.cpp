// A region that may have fewer threads than its group is slow: the idle ones must come to each of
// its barriers. If all of a kernel's regions ask for the same number, and the captures tell which,
// the runtime launches no more threads than that.
#include "tools/link/front_end/clang_abi.h"
#include "tools/link/ir/formula_builder.h"
#include "tools/link/openmp/teams.h"

using namespace llvm;

namespace davit {
namespace {

/// The one value that the regions ask for, or null.
Value *common_request(ArrayRef<CallInst *> forks) {
  Value *common = nullptr;
  for (CallInst *fork : forks) {
    if (callee_of(fork)->getFnAttribute(kRegion).getValueAsString() == kHelperRegion)
      continue;
    auto *size = dyn_cast<CallInst>(fork->getArgOperand(0));
    if (!size || callee_name(size) != kRegionSize || (common && common != size->getArgOperand(1)))
      return nullptr;
    common = size->getArgOperand(1);
  }
  return common;
}

void size_group(const Program &program, Kernel &kernel) {
  const std::vector<CallInst *> forks = forks_of(*kernel.function);
  kernel.has_whole_regions =
      all_of(forks, [](CallInst *fork) { return has_whole_group(*callee_of(fork)); });
  if (kernel.has_whole_regions)
    return;
  Value *request = kernel.effects & effect::kSeesThreadLimit ? nullptr : common_request(forks);
  const FormulaBuilder::Step step = request && program.is_on(Optimisation::WholeGroup)
                                        ? FormulaBuilder(kernel.facts.formula).step_for(request)
                                        : std::nullopt;
  if (!program.apply(Optimisation::WholeGroup, *kernel.function,
                     step ? nullptr : "it may have fewer threads than the group"))
    return;
  kernel.facts.region_threads = step.value_or(kNoStep);
  kernel.has_whole_regions = true;
  for (CallInst *fork : forks)
    callee_of(fork)->addFnAttr(kTeamRegion, kWholeGroup);
}

} // namespace

void size_groups_by_regions(Program &program) {
  for (Kernel &kernel : program.kernels)
    if (kernel.mode == Mode::Hardware)
      size_group(program, kernel);
  for (CallInst *size : calls_to(program.module, kRegionSize))
    replace(size, size->getArgOperand(0));
}

} // namespace davit
