// Replaces the schedules on which Clang's code and libomp disagree.
#pragma once

#include "tools/cc/plugin/ast/directives.h"

namespace davit::cc {

inline void replace_schedule(const Builder &build, OMPLoopDirective &loop, OMPScheduleClause &old,
                             Expr *chunk) {
  const bool is_simd = old.getFirstScheduleModifier() == OMPC_SCHEDULE_MODIFIER_simd ||
                       old.getSecondScheduleModifier() == OMPC_SCHEDULE_MODIFIER_simd;
  remove_clause(build, loop, &old);
  add_clause(build, loop,
             new (build.context) OMPScheduleClause(
                 build.place, build.place, build.place, build.place, build.place,
                 old.getScheduleKind(), chunk, old.getPreInitStmt(),
                 OMPC_SCHEDULE_MODIFIER_monotonic, {},
                 is_simd ? OMPC_SCHEDULE_MODIFIER_simd : OMPC_SCHEDULE_MODIFIER_unknown, {}));
}

inline void repair_host_schedule(const Builder &build, OMPLoopDirective &loop) {
  if (compiles_for_gpu(build.context))
    return;
  for (OMPScheduleClause *schedule : clauses_of<OMPScheduleClause>(loop)) {
    Expr *chunk = schedule->getChunkSize();
    if (schedule->getScheduleKind() != OMPC_SCHEDULE_static) {
      // Unless it is monotonic, the thread that ran the last iteration may steal earlier ones, and
      // then no longer counts as having run the last.
      if (loop.hasClausesOfKind<OMPLastprivateClause>() || loop.hasClausesOfKind<OMPLinearClause>())
        replace_schedule(build, loop, *schedule, chunk);
    } else if (chunk && isOpenMPLoopBoundSharingDirective(loop.getDirectiveKind())) {
      // For a constant chunk of 1, Clang runs one iteration a stride. But to a team of one thread
      // libomp gives everything as one chunk. The call keeps Clang from seeing a constant.
      replace_schedule(build, loop, *schedule,
                       build.comma(build.call("omp_get_level", build.context.IntTy, {}), chunk));
    }
  }
}

} // namespace davit::cc
