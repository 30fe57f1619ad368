// Makes a scalar that is implicitly firstprivate on `target teams ...` or `target parallel ...` one
// variable for all the threads, if they update it together. Clang gives each thread a copy.
//
// Other scalars keep their copies: those that are only read are faster so, and many programs use
// one as a temporary without making it private. That is a race, so the sanitizer has them shared.
#pragma once

#include "tools/cc/plugin/ast/directives.h"

namespace davit::cc {

/// Whether `code` writes the variable atomically, by one thread at a time, or by a clause.
inline bool is_updated_together(Stmt *code, const VarDecl *variable, bool synchronised = false) {
  bool found = false;
  walk(code, [&](Stmt &statement) {
    found |= synchronised && variable_written_by(statement) == variable;
    auto *directive = dyn_cast<OMPExecutableDirective>(&statement);
    if (!directive || !directive->hasAssociatedStmt())
      return !found;
    found |= lists<OMPReductionClause, OMPTaskReductionClause, OMPLastprivateClause>(*directive,
                                                                                     variable);
    if (!found && !lists<OMPPrivateClause, OMPFirstprivateClause>(*directive, variable) &&
        !counts_with(*directive, variable))
      found = is_updated_together(
          directive->getAssociatedStmt(), variable,
          synchronised ||
              isa<OMPAtomicDirective, OMPCriticalDirective, OMPSingleDirective, OMPMasterDirective,
                  OMPMaskedDirective, OMPOrderedDirective, OMPSectionsDirective>(directive));
    return false;
  });
  return found;
}

/// Whether the directive's own clauses give each team or thread a copy of the variable.
inline bool is_made_private(OMPExecutableDirective &directive, const VarDecl *variable) {
  if (const auto *rule = directive.getSingleClause<OMPDefaultClause>())
    if (llvm::is_contained({OMP_DEFAULT_private, OMP_DEFAULT_firstprivate}, rule->getDefaultKind()))
      return true;
  for (const OMPFirstprivateClause *clause : clauses_of<OMPFirstprivateClause>(directive))
    if (!clause->isImplicit() && lists(*clause, variable))
      return true;
  return counts_with(directive, variable) ||
         lists<OMPPrivateClause, OMPLastprivateClause, OMPLinearClause, OMPReductionClause>(
             directive, variable);
}

inline void share_synchronised_scalars(const Builder &build, OMPExecutableDirective &directive,
                                       bool shares_all_written) {
  if (!isOpenMPTargetExecutionDirective(directive.getDirectiveKind()))
    return;
  for (const OpenMPDirectiveKind kind : region_kinds_of(directive)) {
    if (kind != OMPD_teams && kind != OMPD_parallel)
      continue;
    const Region region(build, directive, kind);
    for (const Region::Capture &capture : region.captures()) {
      if (!capture.what.capturesVariableByCopy())
        continue;
      VarDecl *variable = capture.what.getCapturedVar()->getCanonicalDecl();
      // The copy stays, as the last capture: that keeps Clang from making one for the implicit
      // clause, which `nowait` needs. The region takes the address from the first capture.
      if (!is_made_private(directive, variable) &&
          is_updated_together(directive.getAssociatedStmt(), variable, shares_all_written))
        region.capture(variable, build.in_region(variable));
    }
  }
}

} // namespace davit::cc
