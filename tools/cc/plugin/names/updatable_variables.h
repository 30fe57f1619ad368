// Clang refuses `target update` of a hidden or file-local `declare target` variable, as it gives
// those no entry. ir/local_entries.cpp does. The check looks for the attribute on a variable's
// first declaration, and code generation on all, so the attribute is moved to one that is added.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>

namespace davit::cc {

using namespace clang;

inline void allow_updates(VarDecl &variable) {
  VarDecl &first = *variable.getCanonicalDecl();
  if (!first.isFileVarDecl() || first.isTemplated() || first.isInvalidDecl() ||
      !first.hasAttr<OMPDeclareTargetDeclAttr>() ||
      (first.isExternallyVisible() && first.getVisibility() != HiddenVisibility))
    return;
  VarDecl *last = first.getMostRecentDecl();
  auto *added = VarDecl::Create(first.getASTContext(), first.getDeclContext(), last->getBeginLoc(),
                                last->getLocation(), first.getIdentifier(), last->getType(),
                                last->getTypeSourceInfo(), SC_Extern);
  added->setImplicit();
  added->setAccess(first.getAccess());
  if (last->hasAttrs())
    added->setAttrs(last->getAttrs());
  added->setPreviousDecl(last);
  for (OMPDeclareTargetDeclAttr *attribute : first.specific_attrs<OMPDeclareTargetDeclAttr>())
    if (last != &first)
      added->addAttr(attribute);
  first.dropAttr<OMPDeclareTargetDeclAttr>();
}

} // namespace davit::cc
