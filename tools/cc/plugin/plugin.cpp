// The plugin's entry: adjusts Clang's options, and arranges for the repairs to run.
#include "tools/cc/plugin/ast_repairs.h"
#include "tools/cc/plugin/ir_repairs.h"

#include <clang/Basic/DiagnosticSema.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Frontend/MultiplexConsumer.h>

namespace davit::cc {
namespace {

/// Davit has a stack for them on every target. The switch is a protected member.
struct VariableLengthArrays : clang::TargetInfo {
  static void allow(clang::TargetInfo &target) {
    target.*&VariableLengthArrays::VLASupported = true;
  }
};

/// Makes code generation keep locals in allocas, for davit-link to place. It reads the CUDA mode
/// once, as it starts. Sema must not see that mode, in which it takes locals for threadprivate.
class NoGlobalisation : public clang::SemaConsumer {
public:
  explicit NoGlobalisation(clang::LangOptions &options)
      : options_(options), given_(options.OpenMPCUDAMode) {}
  void Initialize(clang::ASTContext &) override { options_.OpenMPCUDAMode = true; }
  void InitializeSema(clang::Sema &) override { options_.OpenMPCUDAMode = given_; }

private:
  clang::LangOptions &options_;
  bool given_;
};

/// A precompiled header, for one, must hold the program as it was written.
bool generates_code(const clang::CompilerInstance &compiler) {
  using namespace clang::frontend;
  return llvm::is_contained({EmitAssembly, EmitBC, EmitLLVM, EmitObj},
                            compiler.getFrontendOpts().ProgramAction);
}

class Repairs : public clang::PluginASTAction {
  ActionType getActionType() override { return AddBeforeMainAction; }

  bool ParseArgs(const clang::CompilerInstance &compiler,
                 const std::vector<std::string> &) override {
    return compiler.getLangOpts().OpenMP != 0 && !compiler.getLangOpts().OpenMPSimd;
  }

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &compiler,
                                                        llvm::StringRef) override {
    compiler.getCodeGenOpts().PassBuilderCallbacks.emplace_back(repair_before_first_pass);
    // ast/scan_items.h checks these instead.
    for (const unsigned check : {clang::diag::err_omp_inclusive_exclusive_not_reduction,
                                 clang::diag::err_omp_reduction_not_inclusive_exclusive})
      compiler.getDiagnostics().setSeverity(check, clang::diag::Severity::Ignored, {});
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    if (compiler.getLangOpts().OpenMPIsTargetDevice && compiler.getTarget().getTriple().isGPU()) {
      VariableLengthArrays::allow(compiler.getTarget());
      consumers.push_back(std::make_unique<NoGlobalisation>(compiler.getLangOpts()));
    }
    if (generates_code(compiler))
      consumers.push_back(make_ast_repairs());
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }
};

const clang::FrontendPluginRegistry::Add<Repairs> registration("davit", "Repairs OpenMP code");

} // namespace
} // namespace davit::cc
