// Level Zero and OpenCL devices, for which an image holds SPIR-V in a GPU and a CPU shape.
#include "common/formats/image.h"
#include "tools/link/ir/optimise.h"
#include "tools/link/lowering/lowering.h"
#include "tools/link/targets/back_end.h"
#include "tools/link/targets/spirv/legalise.h"

using namespace llvm;

namespace davit {
namespace {

class Spirv final : public BackEnd {
public:
  uint32_t format() const override { return DAVIT_CODE_SPIRV; }

  void optimise(Program &program) const override {
    Module &module = program.module;
    davit::optimise(module, target);
    if (program.shape == KernelShape::Cpu)
      vectorise_loops(module, target);
    leave_failed_kernels_together(end_failed_threads(module, target));
  }

  bool defines(const GlobalValue &value) const override {
    return isa<Function>(value) && (is_spirv_builtin(cast<Function>(value)) ||
                                    is_contained({kHasSubGroups, kAsksForWarps}, value.getName()));
  }

  void add_kernels(Module &module) const override {
    const auto is_used = [&](StringRef name) { return !calls_to(module, name).empty(); };
    if (!is_used("omp_get_wtime") && !is_used("omp_get_wtick"))
      return;
    IRBuilder<> builder(module.getContext());
    Function *kernel =
        add_parameters(*add_empty_kernel(module, kClockKernel), builder.getPtrTy(kGlobalSpace));
    builder.SetInsertPoint(kernel->front().getTerminator());
    builder.CreateStore(call_runtime(builder, "__davit_ticks"), kernel->getArg(1));
  }

  ArrayRef<uint32_t> feature_sets() const override {
    constexpr uint32_t kBarriers = DAVIT_DEVICE_ANY_BARRIERS;
    constexpr uint32_t kShuffles = kBarriers | DAVIT_DEVICE_SUB_GROUPS;
    constexpr uint32_t kAdditions = DAVIT_DEVICE_FP32_ATOMIC_ADD | DAVIT_DEVICE_FP64_ATOMIC_ADD;
    static constexpr uint32_t kSets[] = {kShuffles | kAdditions | DAVIT_DEVICE_SUB_GROUPS_OF_32,
                                         kShuffles | kAdditions, kBarriers | kAdditions, kShuffles,
                                         kBarriers};
    return kSets;
  }

  uint32_t gains(Function &function) const override { return spirv_gains(function); }

  void use_features(Module &module, uint32_t features) const override {
    use_spirv_features(module, target, features);
    if (features & DAVIT_DEVICE_NO_GENERIC_POINTERS)
      module.addModuleFlag(Module::Error, kKeepsGenericPointers, 1);
  }

  Status legalise(Module &module) const override {
    DAVIT_TRY(legalise_for_spirv(module, target));
    guard_against_added_barriers(module);
    return {};
  }

  uint32_t needs(Function &function) const override { return spirv_needs(function); }
  uint64_t module_size(uint64_t) const override { return 10000; }
  Result<std::string> emit(Module &module) const override { return emit_spirv(module); }
};

} // namespace

Result<std::unique_ptr<BackEnd>> make_spirv() {
  std::unique_ptr<BackEnd> back_end = std::make_unique<Spirv>();
  // A CPU driver keeps the variables of all of a group's threads on one stack.
  back_end->target = {.architecture = Architecture::Spirv64,
                      .family = "spirv64",
                      .arch = "spirv64",
                      .may_be_cpu = true,
                      .is_portable = true,
                      .native_stack_bytes = 2 << 10};
  DAVIT_TRY(back_end->set_up_llvm("spirv64v1.2-unknown-unknown", ""));
  return back_end;
}

} // namespace davit
