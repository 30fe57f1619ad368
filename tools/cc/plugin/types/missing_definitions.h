// Has Clang emit definitions that device code uses, and that it would leave undefined.
#pragma once

#include "tools/cc/plugin/ast/directives.h"

#include <clang/AST/ASTConsumer.h>
#include <clang/Sema/Sema.h>

namespace davit::cc {

/// Only the device's compilation learns of it, so the host has no entry for it.
inline void declare_target(Sema &sema, ValueDecl &definition) {
  if (OMPDeclareTargetDeclAttr::getActiveAttr(&definition))
    return;
  definition.addAttr(OMPDeclareTargetDeclAttr::CreateImplicit(
      sema.getASTContext(), OMPDeclareTargetDeclAttr::MT_To, OMPDeclareTargetDeclAttr::DT_Any,
      nullptr, false, 1));
  sema.getASTConsumer().HandleTopLevelDecl(DeclGroupRef(&definition));
}

inline void supply_function(Sema &sema, FunctionDecl &function) {
  // `extern template` leaves it to a library, and a GPU has none.
  if (const FunctionDecl *pattern = function.getTemplateInstantiationPattern();
      compiles_for_gpu(sema.getASTContext()) && pattern && pattern->isDefined() &&
      function.getTemplateSpecializationKind() == TSK_ExplicitInstantiationDeclaration) {
    function.setTemplateSpecializationKind(TSK_ImplicitInstantiation);
    sema.InstantiateFunctionDefinition(function.getLocation(), &function, /*Recursive=*/true);
  }
  // Of a constructor or destructor outside its class, Clang emits one variant, which calls another.
  if (FunctionDecl *definition = function.getDefinition();
      isa_and_present<CXXConstructorDecl, CXXDestructorDecl>(definition) &&
      definition->isOutOfLine())
    declare_target(sema, *definition);
}

/// A constant has the same value everywhere, and the standard library uses many by their address.
inline void supply_constant(Sema &sema, VarDecl &variable) {
  const VarDecl *initialised = variable.getInitializingDeclaration();
  if (!variable.isFileVarDecl() || !variable.isUsed() || variable.getTLSKind() || !initialised ||
      !initialised->hasInit() || !initialised->hasConstantInitialization() ||
      !variable.getType().isConstantStorage(sema.getASTContext(), true, false))
    return;
  if (compiles_for_gpu(sema.getASTContext()) &&
      variable.getTemplateSpecializationKind() == TSK_ExplicitInstantiationDeclaration) {
    variable.setTemplateSpecializationKind(TSK_ImplicitInstantiation);
    sema.InstantiateVariableDefinition(variable.getLocation(), &variable, /*Recursive=*/true);
  }
  if (VarDecl *definition = variable.getDefinition())
    declare_target(sema, *definition);
}

inline void supply_definition(Sema &sema, Decl &declaration) {
  if (auto *function = dyn_cast<FunctionDecl>(&declaration))
    supply_function(sema, *function);
  else if (auto *variable = dyn_cast<VarDecl>(&declaration))
    supply_constant(sema, *variable);
}

} // namespace davit::cc
