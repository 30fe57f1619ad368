// Keeps the offload entry of a variable such as `int table[1000] = {1}`, a union, or an object with
// default member initialisers and padding.
//
// Clang first declares the variable in the IR, and replaces it if its value has another type there.
// The entry follows only if something else refers to the declaration, so a pointer does for a
// while.
#pragma once

#include "tools/cc/plugin/ast/builder.h"

#include <llvm/IR/Module.h>

namespace davit::cc {

inline constexpr StringRef kKeeperPrefix = "__davit_keeps_entry_";

/// The pointer, for code generation to see before the variable. Null if none is needed.
inline VarDecl *make_entry_keeper(VarDecl &variable, size_t number) {
  ASTContext &context = variable.getASTContext();
  const auto target = OMPDeclareTargetDeclAttr::getActiveAttr(&variable);
  if (!target || (*target)->getMapType() == OMPDeclareTargetDeclAttr::MT_Link ||
      (*target)->getDevType() != OMPDeclareTargetDeclAttr::DT_Any || !variable.hasInit() ||
      variable.isThisDeclarationADefinition() != VarDecl::Definition || variable.getTLSKind() ||
      variable.getType()->isScalarType() || variable.getType()->isReferenceType())
    return nullptr;
  const Builder build(variable);
  const std::string name = kKeeperPrefix.str() + std::to_string(number);
  Expr *address =
      ImplicitCastExpr::Create(context, context.VoidPtrTy, CK_BitCast,
                               build.address_of(build.local(&variable)), nullptr, VK_PRValue, {});
  auto *keeper =
      VarDecl::Create(context, context.getTranslationUnitDecl(), build.place, build.place,
                      &context.Idents.get(name), address->getType(), nullptr, SC_None);
  keeper->setInit(address);
  keeper->addAttr(AsmLabelAttr::CreateImplicit(context, name));
  if (context.getLangOpts().OpenMPIsTargetDevice)
    keeper->addAttr((*target)->clone(context));
  return keeper;
}

inline void erase_entry_keepers(llvm::Module &module) {
  for (llvm::GlobalVariable &variable : llvm::make_early_inc_range(module.globals()))
    if (variable.getName().starts_with(kKeeperPrefix) && variable.use_empty())
      variable.eraseFromParent();
}

} // namespace davit::cc
