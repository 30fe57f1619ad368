// The plugin's entry: adjusts Clang's options, and arranges for the repairs to run.
#include "tools/cc/plugin/ast_repairs.h"
#include "tools/cc/plugin/ir_repairs.h"
#include "tools/cc/plugin/name_repairs.h"
#include "tools/cc/plugin/type_repairs.h"

#include <clang/Basic/DiagnosticSema.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Lex/PreprocessorOptions.h>
#include <llvm/ADT/StringSet.h>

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

/// One that was made for the host is of no use to a device, and the repairs must see the same
/// source on both sides. Clang has already arranged to include the header's text if it does not
/// load.
void pass_over_precompiled_header(clang::CompilerInstance &compiler) {
  const clang::LangOptions &options = compiler.getLangOpts();
  if (options.OpenMPIsTargetDevice || !options.OMPTargetTriples.empty())
    compiler.getPreprocessorOpts().ImplicitPCHInclude.clear();
}

/// The driver repeats each option for an AMD GPU, and a header of -include need not have a guard.
void include_each_header_once(clang::Preprocessor &preprocessor) {
  std::string text;
  llvm::StringSet<> seen;
  for (const llvm::StringRef line : llvm::split(preprocessor.getPredefines(), '\n'))
    if (!line.starts_with("#include ") || seen.insert(line).second)
      (text += line) += '\n';
  preprocessor.setPredefines(std::move(text));
}

/// A GPU has no library for these. Only davit-cc keeps their options from it, not the config files.
void leave_uninstrumented(clang::CodeGenOptions &options) {
  options.InstrumentFunctions = false;
  options.InstrumentFunctionsAfterInlining = false;
  options.InstrumentFunctionEntryBare = false;
  options.CoverageMapping = false;
  options.setProfileInstr(llvm::driver::ProfileInstrKind::ProfileNone);
}

class Repairs : public clang::PluginASTAction {
  ActionType getActionType() override { return AddBeforeMainAction; }

  bool ParseArgs(const clang::CompilerInstance &compiler,
                 const std::vector<std::string> &arguments) override {
    sanitizes_ = llvm::is_contained(arguments, "sanitize");
    return compiler.getLangOpts().OpenMP != 0 && !compiler.getLangOpts().OpenMPSimd;
  }

  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &compiler,
                                                        llvm::StringRef) override {
    pass_over_precompiled_header(compiler);
    if (compiler.getTarget().getTriple().isAMDGPU())
      include_each_header_once(compiler.getPreprocessor());
    compiler.getCodeGenOpts().PassBuilderCallbacks.emplace_back(repair_before_first_pass);
    if (sanitizes_)
      compiler.getCodeGenOpts().PassBuilderCallbacks.emplace_back(
          [](llvm::PassBuilder &builder) { before_first_pass(builder, ask_for_checks); });
    // ast/scan_items.h checks these instead.
    for (const unsigned check : {clang::diag::err_omp_inclusive_exclusive_not_reduction,
                                 clang::diag::err_omp_reduction_not_inclusive_exclusive})
      compiler.getDiagnostics().setSeverity(check, clang::diag::Severity::Ignored, {});
    std::vector<std::unique_ptr<clang::ASTConsumer>> consumers;
    if (compiler.getLangOpts().OpenMPIsTargetDevice && compiler.getTarget().getTriple().isGPU()) {
      VariableLengthArrays::allow(compiler.getTarget());
      leave_uninstrumented(compiler.getCodeGenOpts());
      consumers.push_back(std::make_unique<NoGlobalisation>(compiler.getLangOpts()));
    }
    if (generates_code(compiler)) {
      consumers.push_back(make_name_repairs(compiler));
      consumers.push_back(make_ast_repairs(sanitizes_));
      consumers.push_back(make_type_repairs(compiler));
    }
    return std::make_unique<clang::MultiplexConsumer>(std::move(consumers));
  }

  bool sanitizes_ = false;
};

const clang::FrontendPluginRegistry::Add<Repairs> registration("davit", "Repairs OpenMP code");

} // namespace
} // namespace davit::cc
