// Keeps `distribute parallel for` two loops, which davit-link shares out as suits each device.
#pragma once

#include "common/llvm/differences.h"
#include "tools/cc/plugin/ast/directives.h"

namespace davit::cc {

/// Spells out Clang's own default for GPUs, since it fuses only loops that have no schedule.
inline void keep_schedules_apart(const Builder &build, OMPLoopDirective &loop) {
  if (!kOwnClang.fuses_schedules() || !compiles_for_gpu(build.context) ||
      !isOpenMPLoopBoundSharingDirective(loop.getDirectiveKind()) ||
      !loop.hasClausesOfKind<OMPReductionClause>() || loop.hasClausesOfKind<OMPScheduleClause>())
    return;
  Expr *one = IntegerLiteral::Create(build.context, llvm::APInt(32, 1), build.context.UnsignedIntTy,
                                     build.place);
  add_clause(build, loop,
             new (build.context) OMPScheduleClause(build.place, build.place, build.place,
                                                   build.place, build.place, OMPC_SCHEDULE_static,
                                                   one, nullptr, OMPC_SCHEDULE_MODIFIER_unknown, {},
                                                   OMPC_SCHEDULE_MODIFIER_unknown, {}));
}

} // namespace davit::cc
