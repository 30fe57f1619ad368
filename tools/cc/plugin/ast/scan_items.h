// Checks that a loop's `scan` directive and its `inscan` reductions list the same items. Clang's
// own checks are turned off, because in a template they refuse every item whose type is already
// known.
#pragma once

#include "tools/cc/plugin/ast/directives.h"

namespace davit::cc {

/// The variable or member that a list item is, or is part of.
inline const Decl *owner_of(const Expr *item) {
  item = item->IgnoreParenImpCasts();
  if (const auto *section = dyn_cast<ArraySectionExpr>(item))
    return owner_of(section->getBase());
  if (const auto *element = dyn_cast<ArraySubscriptExpr>(item))
    return owner_of(element->getBase());
  if (const auto *member = dyn_cast<MemberExpr>(item))
    return member->getMemberDecl()->getCanonicalDecl();
  const VarDecl *variable = variable_in(item);
  return isa_and_present<OMPCapturedExprDecl>(variable) && variable->hasInit()
             ? owner_of(variable->getInit())
             : variable;
}

inline void check_scan_items(const Builder &build, OMPLoopDirective &loop) {
  SmallVector<const Expr *> reduced;
  for (const OMPReductionClause *clause : clauses_of<OMPReductionClause>(loop))
    if (clause->getModifier() == OMPC_REDUCTION_inscan)
      llvm::append_range(reduced, clause->varlist());
  SmallVector<const Expr *> scanned;
  walk(loop.getAssociatedStmt(), [&](Stmt &statement) {
    if (const auto *scan = dyn_cast<OMPScanDirective>(&statement))
      for (const Stmt *item : scan->getClause(0)->children())
        scanned.push_back(cast<Expr>(item));
    return !isa<OMPExecutableDirective>(statement);
  });

  const auto require = [&](ArrayRef<const Expr *> items, ArrayRef<const Expr *> others,
                           StringRef place) {
    for (const Expr *item : items)
      if (!llvm::is_contained(llvm::map_range(others, owner_of), owner_of(item)))
        build.refuse(item->getExprLoc(), "this item must also be in the loop's " + place.str());
  };
  require(scanned, reduced, "'inscan' reduction");
  require(reduced, scanned, "'scan' directive");
}

} // namespace davit::cc
