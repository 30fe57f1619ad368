// Corrects how a `target` passes the variables that no `map` clause names.
#pragma once

#include "tools/cc/plugin/ast/directives.h"

namespace davit::cc {

/// Removes `defaultmap(firstprivate: scalar)`, which says what holds anyway. Clang takes it to
/// cover pointers too, and then passes their host addresses.
inline void keep_pointers_out_of_scalars(const Builder &build, OMPExecutableDirective &directive) {
  for (const OMPDefaultmapClause *clause : clauses_of<OMPDefaultmapClause>(directive))
    if (clause->getDefaultmapModifier() == OMPC_DEFAULTMAP_MODIFIER_firstprivate &&
        clause->getDefaultmapKind() == OMPC_DEFAULTMAP_scalar)
      remove_clause(build, directive, clause);
}

inline bool has_mapping_clause(OMPExecutableDirective &directive, const VarDecl *variable) {
  const auto names = [&](const auto *clause) {
    return llvm::is_contained(clause->all_decls(), variable);
  };
  return llvm::any_of(clauses_of<OMPMapClause>(directive), names) ||
         llvm::any_of(clauses_of<OMPIsDevicePtrClause>(directive), names) ||
         llvm::any_of(clauses_of<OMPHasDeviceAddrClause>(directive), names);
}

inline OMPClause *map_to_and_from(const Builder &build, VarDecl *variable, Expr *name) {
  const OMPClauseMappableExprCommon::MappableExprComponentList path{
      OMPClauseMappableExprCommon::MappableComponent(name, variable, false)};
  const SmallVector<OpenMPMapModifierKind> modifiers(NumberOfOMPMapClauseModifiers,
                                                     OMPC_MAP_MODIFIER_unknown);
  Expr *no_mapper = nullptr;
  return OMPMapClause::Create(build.context, {build.place, build.place, build.place}, name,
                              ArrayRef<ValueDecl *>{variable}, path, no_mapper, nullptr, modifiers,
                              SmallVector<SourceLocation>(modifiers.size()), {}, {},
                              OMPC_MAP_tofrom, true, build.place);
}

/// Since OpenMP 5.0, `lastprivate(x)` or `linear(x)` on a combined `target` implies `map(x)`. Clang
/// passes a copy, so the final value is lost.
inline void map_final_values(const Builder &build, OMPExecutableDirective &directive) {
  if (!isOpenMPTargetExecutionDirective(directive.getDirectiveKind()) ||
      build.context.getLangOpts().OpenMP < 50)
    return;
  for (const Region::Capture &capture : Region(build, directive, OMPD_target).captures()) {
    if (!capture.what.capturesVariable() && !capture.what.capturesVariableByCopy())
      continue;
    VarDecl *variable = capture.what.getCapturedVar()->getCanonicalDecl();
    const bool is_firstprivate = lists<OMPFirstprivateClause>(directive, variable);
    if ((capture.what.capturesVariable() && !is_firstprivate) ||
        !lists<OMPLastprivateClause, OMPLinearClause>(directive, variable) ||
        has_mapping_clause(directive, variable))
      continue;
    // Such a directive is a task, which has a copy of its own.
    if (is_firstprivate && (directive.hasClausesOfKind<OMPNowaitClause>() ||
                            directive.hasClausesOfKind<OMPDependClause>() ||
                            (directive.hasClausesOfKind<OMPThreadLimitClause>() &&
                             needsTaskBasedThreadLimit(directive.getDirectiveKind()))))
      build.refuse(build.place,
                   "'" + variable->getNameAsString() +
                       "' cannot be both 'firstprivate' and 'lastprivate' on a combined 'target' "
                       "with 'nowait', 'depend' or 'thread_limit'; make 'target' a directive of "
                       "its own, and map the variable");
    add_clause(build, directive,
               map_to_and_from(build, variable, capture.source->IgnoreImpCasts()));
    for (const OpenMPDirectiveKind kind : region_kinds_of(directive))
      Region(build, directive, kind).capture_by_reference(variable);
  }
}

} // namespace davit::cc
