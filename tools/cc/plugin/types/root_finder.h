// Reads a file's declarations as Clang parses them, and finds where its device code starts.
#pragma once

#include "tools/cc/plugin/types/initialised_variables.h"
#include "tools/cc/plugin/types/shared_types.h"

#include <clang/Sema/Sema.h>
#include <clang/Sema/SemaConsumer.h>

namespace davit::cc {

class RootFinder : public SemaConsumer {
protected:
  DeviceRoots roots;
  SmallVector<CXXRecordDecl *> dynamic_classes;
  Sema *sema = nullptr;

  /// Sees each variable at namespace scope, and each statement of a function that is no constexpr.
  virtual void repair(VarDecl &) {}
  virtual void repair(Stmt &) {}
  /// Runs at the end of a file that has no errors.
  virtual void finish(ASTContext &context) = 0;

  /// With unified shared memory, a device may meet any object of a class derived from a shared one.
  void add_uncopied_objects(SharedTypes &shared) const {
    if (!shares_memory_)
      return;
    for (CXXRecordDecl *record : dynamic_classes)
      if (shared.records.contains(record) || !record->forallBases([&](const CXXRecordDecl *base) {
            return !shared.records.contains(const_cast<CXXRecordDecl *>(base));
          }))
        shared.note_host_object(*record);
  }

  void InitializeSema(Sema &given) override { sema = &given; }

private:
  bool HandleTopLevelDecl(DeclGroupRef group) override {
    for (Decl *declaration : group)
      visit(*declaration);
    return true;
  }

  void HandleInlineFunctionDefinition(FunctionDecl *function) override { visit(*function); }
  void HandleCXXStaticMemberVarInstantiation(VarDecl *variable) override { visit(*variable); }

  void HandleTagDeclDefinition(TagDecl *tag) override {
    auto *record = dyn_cast<CXXRecordDecl>(tag);
    if (record && !record->isDependentType() && !record->isInvalidDecl() &&
        record->isDynamicClass())
      dynamic_classes.push_back(record);
  }

  void visit(Decl &declaration) {
    if (declaration.getASTContext().getDiagnostics().hasErrorOccurred() ||
        declaration.isTemplated())
      return;
    if (isa<NamespaceDecl, LinkageSpecDecl, ExportDecl>(declaration)) {
      for (Decl *member : cast<DeclContext>(declaration).noload_decls())
        visit(*member);
    } else if (auto *mapper = dyn_cast<OMPDeclareMapperDecl>(&declaration)) {
      roots.mappers.push_back(mapper);
    } else if (auto *requirements = dyn_cast<OMPRequiresDecl>(&declaration)) {
      shares_memory_ |=
          llvm::any_of(requirements->clauselists(), llvm::IsaPred<OMPUnifiedSharedMemoryClause>);
    } else if (auto *variable = dyn_cast<VarDecl>(&declaration)) {
      if (variable->getIdentifier() && variable->getName().starts_with(kKeeperPrefix))
        return;
      definitions_.push_back(variable);
      if (VarDecl *keeper =
              shares_memory_ ? nullptr : make_entry_keeper(*variable, definitions_.size()))
        sema->getASTConsumer().HandleTopLevelDecl(DeclGroupRef(keeper));
      repair(*variable);
      visit(variable->getInit(), true);
    } else if (auto *function = dyn_cast<FunctionDecl>(&declaration);
               function && function->doesThisDeclarationHaveABody()) {
      definitions_.push_back(function);
      visit(function->getBody(), !function->isConstexpr());
      if (auto *constructor = dyn_cast<CXXConstructorDecl>(function))
        for (const CXXCtorInitializer *initialiser : constructor->inits())
          visit(initialiser->getInit(), !function->isConstexpr());
    }
  }

  /// A constexpr function may still be evaluated, and its code is generated last.
  void visit(Stmt *code, bool is_repaired) {
    walk(code, [&](Stmt &statement) {
      if (is_repaired)
        repair(statement);
      if (auto *directive = dyn_cast<OMPExecutableDirective>(&statement);
          directive && (isOpenMPTargetExecutionDirective(directive->getDirectiveKind()) ||
                        isOpenMPTargetDataManagementDirective(directive->getDirectiveKind())))
        roots.directives.insert(directive);
      const auto *lambda = dyn_cast<LambdaExpr>(&statement);
      return !lambda || !lambda->isGenericLambda();
    });
  }

  void HandleTranslationUnit(ASTContext &context) final {
    if (context.getDiagnostics().hasErrorOccurred())
      return;
    // A directive may name a function or variable after its definition.
    for (ValueDecl *definition : definitions_)
      if (const auto side = OMPDeclareTargetDeclAttr::getDeviceType(definition);
          side && *side != OMPDeclareTargetDeclAttr::DT_Host)
        roots.declarations.insert(definition);
    finish(context);
  }

  SmallVector<ValueDecl *> definitions_;
  bool shares_memory_ = false;
};

} // namespace davit::cc
