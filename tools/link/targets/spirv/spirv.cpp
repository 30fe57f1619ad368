// Level Zero and OpenCL devices, for which an image holds SPIR-V in a GPU and a CPU shape.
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
    merge_conditional_barriers(module, target, end_failed_threads(module, target));
  }

  bool defines(const GlobalValue &value) const override {
    return isa<Function>(value) && is_spirv_builtin(cast<Function>(value));
  }

  Status legalise(Module &module) const override {
    DAVIT_TRY(legalise_for_spirv(module, target));
    guard_against_added_barriers(module, target);
    return {};
  }

  uint32_t needs(Function &function) const override { return spirv_needs(function); }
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
