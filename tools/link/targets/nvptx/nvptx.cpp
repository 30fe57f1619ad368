// NVIDIA GPUs, for which an image holds PTX.
#include "tools/link/ir/optimise.h"
#include "tools/link/ir/rewrite.h"
#include "tools/link/targets/back_end.h"
#include "tools/link/targets/nvptx/ptxas.h"
#include "tools/link/targets/spirv/legalise.h"

#include <llvm/IR/CycleInfo.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/CommandLine.h>

using namespace llvm;

namespace davit {
namespace {

/// PTX 7.3 (CUDA 11.3, 2021) is the oldest that Davit is tried with. Newer processors get the
/// oldest PTX that knows them, because a driver refuses any version after its own.
std::string ptx_features(StringRef processor) {
  unsigned number = 0;
  processor.drop_front(strlen("sm_")).consumeInteger(10, number);
  return number <= 86 ? "+ptx73" : "";
}

bool has_loop_with_several_entries(Function &function) {
  CycleInfo cycles;
  cycles.compute(function);
  return any_of(cycles.toplevel_cycles(), [](const Cycle *outermost) {
    return !all_of(depth_first(outermost), std::mem_fn(&Cycle::isReducible));
  });
}

/// LLVM 22 makes a relaxed instruction of a read-modify-write, whatever order it asks for.
void fence_ordered_updates(Module &module) {
  const SyncScope::ID device = module.getContext().getOrInsertSyncScopeID("device");
  for (AtomicRMWInst *update : all_of_kind<AtomicRMWInst>(module)) {
    const AtomicOrdering order = update->getOrdering();
    const SyncScope::ID scope =
        update->getSyncScopeID() == SyncScope::System ? device : update->getSyncScopeID();
    update->setOrdering(AtomicOrdering::Monotonic);
    if (isReleaseOrStronger(order))
      IRBuilder<>(update).CreateFence(
          order == AtomicOrdering::SequentiallyConsistent ? order : AtomicOrdering::Release, scope);
    if (isAcquireOrStronger(order))
      IRBuilder<>(update->getNextNode()).CreateFence(AtomicOrdering::Acquire, scope);
  }
}

class Nvptx final : public BackEnd {
public:
  uint32_t format() const override { return DAVIT_CODE_PTX; }

  void bound_threads(Function &kernel, const KernelTraits &traits) const override {
    kernel.removeFnAttr("nvvm.maxntid");
    if (traits.max_threads < kMaxTeamSize && !traits.bare)
      kernel.addFnAttr("nvvm.maxntid", std::to_string(traits.max_threads));
  }

  Status legalise(Module &module) const override {
    for_each(module, expand_wide_conversions);
    fence_ordered_updates(module);
    // Otherwise each approximate instruction is wrapped in code for subnormal numbers.
    if (module.getModuleFlag(kAllFastMath))
      for (Function *function : defined_functions(module))
        function->addFnAttr("denormal-fp-math-f32", "preserve-sign,preserve-sign");
    // Around such a loop, NVIDIA's compiler lets a part of a warp through the next barrier.
    for (Function *function : defined_functions(module))
      if (has_loop_with_several_entries(*function))
        run_passes(*function, target, "lower-switch,fix-irreducible");
    return {};
  }

  /// Small enough that ptxas works on some modules while the next are written.
  uint64_t module_size(uint64_t total) const override {
    return std::max<uint64_t>(500, total / 32);
  }

  Result<std::string> emit(Module &module) const override {
    // Any kernel can have this many threads, and told of a bound, ptxas at times spills all but 32
    // registers.
    constexpr uint64_t kThreadsWithAllRegisters = 256;
    for (Function &function : module)
      if (function.getFnAttributeAsParsedInteger("nvvm.maxntid", 0) <= kThreadsWithAllRegisters)
        function.removeFnAttr("nvvm.maxntid");
    // Copying a loop's header into the blocks before it would give the loop several entries again.
    if (cl::Option *option = cl::getRegisteredOptions()["disable-early-taildup"];
        option->getNumOccurrences() == 0)
      option->addOccurrence(0, "", "true");
    return DAVIT_UNWRAP(run_llvm(module, CodeGenFileType::AssemblyFile)) + '\0';
  }

  std::string precompile(StringRef code) const override {
    return target.switches.is_on(Optimisation::Cubin) ? assemble_ptx(code.drop_back(), target) : "";
  }
};

} // namespace

Result<std::unique_ptr<BackEnd>> make_nvptx(const std::string &arch) {
  std::unique_ptr<BackEnd> back_end = std::make_unique<Nvptx>();
  back_end->target = {.architecture = Architecture::Nvptx64,
                      .family = "nvptx64",
                      .arch = arch,
                      .processor = arch,
                      .warp_size = 32,
                      .threads_progress_independently = true,
                      .native_stack_bytes = 32 << 10,
                      .group_memory_bytes = 48 << 10,
                      .clang_thread_bound = 128,
                      .barrier_intrinsic = "llvm.nvvm.barrier",
                      .stop_thread = Intrinsic::nvvm_exit};
  DAVIT_TRY(back_end->set_up_llvm("nvptx64-nvidia-cuda", ptx_features(arch)));
  return back_end;
}

} // namespace davit
