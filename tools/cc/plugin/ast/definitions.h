// Shows a repair each function, variable and type as soon as Clang has finished it.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/DeclCXX.h>
#include <clang/Sema/SemaConsumer.h>

namespace davit::cc {

class DefinitionFinder : public clang::SemaConsumer {
protected:
  virtual void visit_function(clang::FunctionDecl &function) = 0;
  virtual void visit_variable(clang::VarDecl & /*variable*/) {}
  virtual void visit_type(clang::TagDecl & /*type*/) {}

private:
  bool HandleTopLevelDecl(clang::DeclGroupRef group) override {
    for (clang::Decl *declaration : group)
      find_in(*declaration);
    return true;
  }

  void HandleInlineFunctionDefinition(clang::FunctionDecl *function) override {
    find_in(*function);
  }

  /// A template's instances come by themselves, and so do the functions in a class.
  void find_in(clang::Decl &declaration) {
    using namespace clang;
    if (declaration.getASTContext().getDiagnostics().hasErrorOccurred() ||
        declaration.isTemplated())
      return;
    if (isa<NamespaceDecl, LinkageSpecDecl, ExportDecl>(declaration)) {
      for (Decl *member : cast<DeclContext>(declaration).noload_decls())
        find_in(*member);
    } else if (auto *type = dyn_cast<TagDecl>(&declaration)) {
      visit_type(*type);
    } else if (auto *variable = dyn_cast<VarDecl>(&declaration)) {
      visit_variable(*variable);
    } else if (auto *function = dyn_cast<FunctionDecl>(&declaration);
               function && function->doesThisDeclarationHaveABody()) {
      visit_function(*function);
    }
  }
};

} // namespace davit::cc
