#include "tools/link/targets/amdgcn/amdgcn.h"

#include "common/abi/amdgpu_arguments.h"
#include "common/llvm/installation.h"
#include "tools/link/ir/optimise.h"

#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>

using namespace llvm;

namespace davit {
namespace {

/// "gfx90a:sramecc-:xnack+" has the features "-sramecc,+xnack".
std::string amdgpu_features(StringRef arch) {
  std::vector<std::string> features;
  for (const StringRef setting : drop_begin(split(arch, ':')))
    features.push_back((setting.take_back() + setting.drop_back()).str());
  return join(features, ",");
}

Result<std::string> link_code_object(StringRef object) {
  SmallString<128> input;
  SmallString<128> output;
  std::error_code error = sys::fs::createTemporaryFile("davit", "o", input);
  if (!error)
    error = sys::fs::createTemporaryFile("davit", "hsaco", output);
  const FileRemover remove_input(input);
  const FileRemover remove_output(output);
  if (!error)
    raw_fd_ostream(input, error) << object;
  if (error)
    return failure("cannot write a temporary file: %s; check TMPDIR", error.message().c_str());

  const StringRef lld = llvm_installation::kLld;
  const int status = sys::ExecuteAndWait(
      lld, {lld, "-shared", "--no-undefined", "--threads=1", input, "-o", output});
  const auto linked = MemoryBuffer::getFile(output);
  if (status != 0 || !linked)
    return failure("%s %s", lld.str().c_str(),
                   status < 0 ? "cannot be run; install LLVM's lld" : "failed");
  return (*linked)->getBuffer().str();
}

class Amdgcn final : public BackEnd {
public:
  uint32_t format() const override { return DAVIT_CODE_AMDGPU_ELF; }

  void bound_threads(Function &kernel, const KernelTraits &traits) const override {
    kernel.addFnAttr("amdgpu-flat-work-group-size", "1," + std::to_string(traits.max_threads));
  }

  Status legalise(Module &module) const override {
    for (Function &function : module) {
      const unsigned allocations = use_native_atomics(function, target);
      if (function.hasKernelCallingConv())
        function.addFnAttr(
            "amdgpu-implicitarg-num-bytes",
            std::to_string(kAmdAllocationsOffset + allocations * sizeof(AmdAllocation)));
    }
    // What the attributor found unused may have come into use since it ran.
    for_each(module, forget_unused_inputs);
    run_passes(module, target, "amdgpu-attributor");
    fail_without_delay(module);
    return {};
  }

  Result<std::string> emit(Module &module) const override {
    // With its 24-bit multiplies, LLVM 22 makes (x & 0xffffff) * y + z lose the mask.
    cl::getRegisteredOptions()["amdgpu-codegenprepare-mul24"]->addOccurrence(0, "", "false");
    return link_code_object(DAVIT_UNWRAP(run_llvm(module, CodeGenFileType::ObjectFile)));
  }

  std::unique_ptr<legacy::PassManager> make_pass_manager() const override {
    return std::make_unique<AmdgcnPasses>();
  }
};

} // namespace

Result<std::unique_ptr<BackEnd>> make_amdgcn(const std::string &arch) {
  std::unique_ptr<BackEnd> back_end = std::make_unique<Amdgcn>();
  const std::string processor = arch.substr(0, arch.find(':'));
  back_end->target = {.architecture = Architecture::Amdgcn,
                      .family = "amdgcn",
                      .arch = arch,
                      .processor = processor,
                      .warp_size = processor.starts_with("gfx1") ? 32U : 64U,
                      .native_stack_bytes = 16 << 10,
                      .group_memory_bytes = 48 << 10,
                      .default_thread_bound = 256,
                      .barrier_intrinsic = "llvm.amdgcn.s.barrier",
                      .stop_thread = Intrinsic::amdgcn_endpgm};
  DAVIT_TRY(back_end->set_up_llvm("amdgcn-amd-amdhsa", amdgpu_features(arch)));
  return back_end;
}

} // namespace davit
