#include "tools/link/openmp/constructs.h"

#include "tools/link/ir/optimise.h"

#include <llvm/Analysis/LoopInfo.h>

using namespace llvm;

namespace davit {
namespace {

/// Clang gives every thread of the group a turn. Only those that move in lock step need one.
void shorten_critical_turns(CallInst *start) {
  Instruction *thread = start->getNextNode();
  Instruction *count = thread->getNextNode();
  if (entry_called(thread) != Entry::HardwareThread ||
      entry_called(count) != Entry::HardwareThreadCount)
    return;
  IRBuilder<> builder(start);
  replace(thread, call_runtime(builder, "__davit_my_turn"));
  replace(count, call_runtime(builder, "__davit_turn_count"));
}

/// Takes `simd` out of LLVM's hands, as GPUs gain nothing from it. Clang calls the loop's accesses
/// parallel unless it has `safelen` or `ordered`, and only then is every sum in it a reduction.
void set_aside_simd_hints(Module &module) {
  LLVMContext &context = module.getContext();
  MDNode *note = MDNode::get(context, MDString::get(context, kSimdLoop));
  for (Instruction *branch : all_of_kind<Instruction>(module)) {
    MDNode *hints = branch->getMetadata(LLVMContext::MD_loop);
    if (!findOptionMDForLoopID(hints, "llvm.loop.vectorize.enable"))
      continue;
    const bool is_parallel = findOptionMDForLoopID(hints, "llvm.loop.parallel_accesses");
    branch->setMetadata(LLVMContext::MD_loop,
                        makePostTransformationMetadata(context, hints, {"llvm.loop.vectorize."},
                                                       ArrayRef(note).take_front(is_parallel)));
  }
  // Those to private memory are not parallel, for the lanes would share one copy.
  for (Instruction *instruction : all_of_kind<Instruction>(module))
    instruction->setMetadata(LLVMContext::MD_access_group, nullptr);
}

void discard_unused_runtime(Module &module, const Target &target) {
  internalise(module);
  for (const StringRef name : kCalledLate)
    module.getFunction(name)->setLinkage(GlobalValue::ExternalLinkage);
  run_passes(module, target, "globaldce");
}

} // namespace

void lower_constructs(Program &program) {
  Module &module = program.module;
  answer(module, kIsCpuShape, [&](Function *) { return program.shape == KernelShape::Cpu; });
  survey_kernels(program);
  for_each(program.kernels, share_target_variables);
  const DenseMap<Function *, LoopSummary> own =
      rebuild_loops(program, find_threads_as_teams(program));
  const auto loops =
      CallGraph(module).accumulate<LoopSummary>([&](Function &f) { return own.lookup(&f); });
  for (Kernel &kernel : program.kernels) {
    const LoopSummary summary = loops.lookup(kernel.function);
    kernel.traits.work_unit = summary.work_unit;
    kernel.traits.costly_start = summary.costly_start;
    kernel.traits.may_have_fewer_teams =
        summary.distribute_loops == 1 && !summary.is_tied_to_teams &&
        !(kernel.effects & effect::kSeesTeams) && only_starts_teams(*kernel.function);
    kernel.distribute_loops = summary.distribute_loops;
    kernel.has_other_loops = summary.has_other_loops;
  }

  for_each(calls_to(module, Entry::CriticalTurns), shorten_critical_turns);
  lower_tasks(module);
  lower_parallel_regions(program);
  lower_reductions(program);
  set_aside_simd_hints(module);
  discard_unused_runtime(module, program.target);
  // Inlining the runtime makes direct its calls of combiners and tasks.
  run_passes(module, program.target, "always-inline," + kTidy + ",always-inline,globaldce");
  pass_thread_state(module);
}

} // namespace davit
