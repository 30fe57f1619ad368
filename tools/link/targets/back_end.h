// The last stages, which differ from one architecture to the next.
#pragma once

#include "tools/link/openmp/program.h"

#include <llvm/IR/LegacyPassManager.h>

namespace davit {

class BackEnd {
public:
  virtual ~BackEnd() = default;

  Target target;

  /// The davit_code_format that `emit` gives.
  virtual uint32_t format() const = 0;
  /// Tells LLVM how many threads the kernel has at most.
  virtual void bound_threads(llvm::Function &, const KernelTraits &) const {}
  /// Runs LLVM's optimiser and what must follow it, and ends the kernels in which a thread fails.
  virtual void optimise(Program &program) const;
  /// Whether something that the module leaves undefined is given a meaning by `emit`.
  virtual bool defines(const llvm::GlobalValue &value) const;
  /// Adds the kernels that the runtime launches for itself.
  virtual void add_kernels(llvm::Module &) const {}
  /// The sets of davit_device_flags for which kernels are also built, the best first.
  virtual llvm::ArrayRef<uint32_t> feature_sets() const { return {}; }
  /// Those of these flags by which an optimised function would gain.
  virtual uint32_t gains(llvm::Function &) const { return 0; }
  /// Settles all that depends on them, before `legalise`.
  virtual void use_features(llvm::Module &, uint32_t /*features*/) const {}
  /// Rewrites or refuses what `emit` cannot take.
  virtual Status legalise(llvm::Module &module) const = 0;
  /// What a legalised function needs for itself: see common/formats/device_needs.h.
  virtual uint32_t needs(llvm::Function &) const { return 0; }
  /// How many of a program's `total` instructions go in one module.
  virtual uint64_t module_size(uint64_t /*total*/) const { return UINT64_MAX; }
  /// The module is used up.
  virtual Result<std::string> emit(llvm::Module &module) const = 0;
  /// What a driver would make of the result of `emit`; empty if that cannot be done here.
  /// Several threads call it at once.
  virtual std::string precompile(llvm::StringRef /*code*/) const { return {}; }

  /// Makes `target.machine`.
  Status set_up_llvm(llvm::StringRef triple, llvm::StringRef features);

protected:
  Result<std::string> run_llvm(llvm::Module &module, llvm::CodeGenFileType type) const;
  virtual std::unique_ptr<llvm::legacy::PassManager> make_pass_manager() const {
    return std::make_unique<llvm::legacy::PassManager>();
  }
};

/// `arch` is spelled as in --offload-arch=.
Result<std::unique_ptr<BackEnd>> make_back_end(const std::string &arch);
Result<std::unique_ptr<BackEnd>> make_amdgcn(const std::string &arch);
Result<std::unique_ptr<BackEnd>> make_nvptx(const std::string &arch);
Result<std::unique_ptr<BackEnd>> make_spirv();

} // namespace davit
