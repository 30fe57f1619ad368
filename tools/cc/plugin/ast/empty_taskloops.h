// Gives a `taskloop` without iterations the upper bound -1, which the runtimes take for empty.
// Clang passes a count that has wrapped, and tests the loop's condition only within each task.
#pragma once

#include "tools/cc/plugin/ast/loop_nest.h"

namespace davit::cc {

inline void skip_empty_taskloop(const Builder &build, OMPLoopDirective &loop) {
  if (!isOpenMPTaskLoopDirective(loop.getDirectiveKind()) || precondition_reads_counter(loop))
    return;
  VarDecl *upper = variable_in(loop.getUpperBoundVariable());
  upper->setInit(
      build.choice(loop.getPreCond(), upper->getInit(), build.integer(-1, upper->getType())));
}

} // namespace davit::cc
