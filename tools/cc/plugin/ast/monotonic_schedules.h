// Makes a dynamic schedule monotonic if its loop has final values. Otherwise libomp lets the thread
// that ran the last iteration steal earlier ones, and it no longer counts as having run the last.
#pragma once

#include "tools/cc/plugin/ast/directives.h"

namespace davit::cc {

inline void run_last_iteration_last(const Builder &build, OMPLoopDirective &loop) {
  if (compiles_for_gpu(build.context) ||
      (!loop.hasClausesOfKind<OMPLastprivateClause>() && !loop.hasClausesOfKind<OMPLinearClause>()))
    return;
  for (OMPScheduleClause *old : clauses_of<OMPScheduleClause>(loop)) {
    if (old->getScheduleKind() == OMPC_SCHEDULE_static)
      continue;
    const bool is_simd = old->getFirstScheduleModifier() == OMPC_SCHEDULE_MODIFIER_simd ||
                         old->getSecondScheduleModifier() == OMPC_SCHEDULE_MODIFIER_simd;
    remove_clause(build, loop, old);
    add_clause(build, loop,
               new (build.context) OMPScheduleClause(
                   build.place, build.place, build.place, build.place, build.place,
                   old->getScheduleKind(), old->getChunkSize(), old->getPreInitStmt(),
                   OMPC_SCHEDULE_MODIFIER_monotonic, {},
                   is_simd ? OMPC_SCHEDULE_MODIFIER_simd : OMPC_SCHEDULE_MODIFIER_unknown, {}));
  }
}

} // namespace davit::cc
