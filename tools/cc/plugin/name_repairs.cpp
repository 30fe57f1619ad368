// Runs the repairs of names/. Clang's headers are slow to compile, so those are headers of this one
// file.
#include "tools/cc/plugin/name_repairs.h"

#include "tools/cc/plugin/ast/definitions.h"
#include "tools/cc/plugin/ast/directives.h"
#include "tools/cc/plugin/ir_repairs.h"
#include "tools/cc/plugin/names/lambda_numbers.h"
#include "tools/cc/plugin/names/namesakes.h"
#include "tools/cc/plugin/names/stray_lambdas.h"
#include "tools/cc/plugin/names/updatable_variables.h"

#include <clang/AST/ASTLambda.h>
#include <clang/AST/ASTMutationListener.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Sema.h>

namespace davit::cc {
namespace {

class BeforePragma : public PPCallbacks {
public:
  explicit BeforePragma(std::function<void()> call) : call_(std::move(call)) {}
  void PragmaDirective(SourceLocation, PragmaIntroducerKind) override { call_(); }

private:
  std::function<void()> call_;
};

bool is_region(const Stmt &statement) {
  const auto *directive = dyn_cast<OMPExecutableDirective>(&statement);
  return directive && isOpenMPTargetExecutionDirective(directive->getDirectiveKind());
}

bool has_region(Stmt *code) {
  bool found = false;
  walk(code, [&](Stmt &statement) { return !(found |= is_region(statement)); });
  return found;
}

class NameRepairs : public DefinitionFinder, ASTMutationListener {
public:
  explicit NameRepairs(CompilerInstance &compiler)
      : is_device_(compiler.getLangOpts().OpenMPIsTargetDevice) {
    const std::string host_bitcode = compiler.getLangOpts().OMPHostIRFile;
    if (is_device_ && compiler.getLangOpts().CPlusPlus)
      *function_names_ = read_host_notes(host_bitcode, HostNames::kNotes);
    const auto repair = [host_bitcode, is_device = is_device_,
                         names = function_names_](llvm::Module &module) {
      if (is_device) {
        name_entries_on_device(module, host_bitcode);
        return mark_private_captures(module, host_bitcode);
      }
      name_entries_on_host(module);
      note_private_captures(module);
      write_host_notes(module, HostNames::kNotes, *names);
    };
    // The other repairs look at the variables' visibility.
    auto &callbacks = compiler.getCodeGenOpts().PassBuilderCallbacks;
    callbacks.insert(callbacks.begin(),
                     [repair](llvm::PassBuilder &builder) { before_first_pass(builder, repair); });
  }

private:
  ASTMutationListener *GetASTMutationListener() override { return this; }

  void InitializeSema(Sema &sema) override {
    sema_ = &sema;
    host_names_.emplace(sema.Context);
    global_types_.emplace(sema.Context, "");
    // At file scope Clang may still need the attribute, to follow the variable's initialiser.
    sema.PP.addPPCallbacks(std::make_unique<BeforePragma>([this, &sema] {
      if (!sema.CurContext->isFileContext() && !isa<LinkageSpecDecl>(sema.CurContext))
        allow_all_updates();
    }));
  }

  void CompletedTagDefinition(const TagDecl *type) override {
    const auto *record = dyn_cast<CXXRecordDecl>(type);
    if (!record || !record->isLambda())
      return;
    lambdas_.number(const_cast<CXXRecordDecl &>(*record));
    if (!record->isDependentContext() && !record->isGenericLambda())
      calls_.push_back(record->getLambdaCallOperator());
  }

  void visit_type(TagDecl &type) override {
    if (sema_->getLangOpts().CPlusPlus && !sema_->SourceMgr.isInSystemHeader(type.getLocation()))
      global_types_->separate_unnamed(type);
  }

  /// Hands on the lambdas whose regions are in no function's body, as if they were functions.
  void HandleTranslationUnit(ASTContext &context) override {
    if (context.getDiagnostics().hasErrorOccurred())
      return;
    // An outer lambda is completed after those within it.
    const std::vector<CXXMethodDecl *> calls = std::exchange(calls_, {});
    for (CXXMethodDecl *call : llvm::reverse(calls))
      if (!seen_.contains(call) && call->isUsed() && has_region(call->getBody()))
        sema_->getASTConsumer().HandleTopLevelDecl(DeclGroupRef(call));
    strays_.move_into_functions();
  }

  void DeclarationMarkedOpenMPDeclareTarget(const Decl *declaration, const Attr *) override {
    if (const auto *variable = dyn_cast<VarDecl>(declaration))
      marked_.push_back(const_cast<VarDecl *>(variable));
  }

  void allow_all_updates() {
    for (VarDecl *variable : std::exchange(marked_, {}))
      allow_updates(*variable);
  }

  void visit_function(FunctionDecl &function) override {
    if (!seen_.insert(&function).second)
      return;
    ASTContext &context = function.getASTContext();
    const bool is_instance = isLambdaCallOperator(&function);
    Namesakes namesakes(context, is_instance ? host_names_->describe_instance(function) : "");
    llvm::SmallPtrSet<Stmt *, 4> regions;
    walk(function.getBody(), [&](Stmt &statement) {
      if (is_region(statement) && regions.insert(&statement).second)
        namesakes.separate(cast<OMPExecutableDirective>(statement));
      if (auto *declarations = dyn_cast<DeclStmt>(&statement);
          declarations && context.getLangOpts().CPlusPlus)
        for (Decl *declaration : declarations->decls())
          if (auto *type = dyn_cast<TagDecl>(declaration); type && seen_.insert(type).second)
            namesakes.separate(*type);
      const auto *lambda = dyn_cast<LambdaExpr>(&statement);
      if (lambda)
        seen_.insert(lambda->getCallOperator());
      return !lambda || !lambda->isGenericLambda();
    });
    if (regions.empty() || !context.getLangOpts().CPlusPlus)
      return;
    if (is_instance) {
      const FunctionDecl &outer = strays_.function_around(function, *host_names_);
      return is_device_ ? host_names_->name_after(outer, function) : void();
    }
    if (!is_device_)
      host_names_->note(function, *function_names_);
    else if (!host_names_->adopt(function, *function_names_))
      context.getDiagnostics().Report(
          function.getLocation(),
          context.getDiagnostics().getCustomDiagID(
              DiagnosticsEngine::Error,
              "the target region in %0 depends on a lambda that follows one which only the host or "
              "only the device sees; move the region into a member function"))
          << &function;
  }

  const bool is_device_;
  Sema *sema_ = nullptr;
  LocalLambdas lambdas_;
  std::vector<CXXMethodDecl *> calls_; ///< Of the lambdas that are not generic.
  StrayLambdas strays_;
  std::optional<Namesakes> global_types_;
  std::optional<HostNames> host_names_;
  std::shared_ptr<HostNotes> function_names_ = std::make_shared<HostNotes>();
  std::vector<VarDecl *> marked_;
  llvm::DenseSet<const Decl *> seen_;
};

} // namespace

std::unique_ptr<ASTConsumer> make_name_repairs(CompilerInstance &compiler) {
  const LangOptions &options = compiler.getLangOpts();
  if (options.OpenMPIsTargetDevice || !options.OMPTargetTriples.empty())
    return std::make_unique<NameRepairs>(compiler);
  return std::make_unique<ASTConsumer>();
}

} // namespace davit::cc
