// Gives a `taskloop` without iterations the upper bound -1, which the runtimes take for empty.
// Clang passes a count that has wrapped, and tests the loop's condition only within each task.
#pragma once

#include "tools/cc/plugin/ast/directives.h"

namespace davit::cc {

inline void skip_empty_taskloop(const Builder &build, OMPLoopDirective &loop) {
  if (!isOpenMPTaskLoopDirective(loop.getDirectiveKind()))
    return;
  // For an iterator without `<`, the precondition reads the counter, which only the tasks have.
  bool reads_counter = false;
  walk(loop.getPreCond(), [&](Stmt &part) {
    if (const auto *name = dyn_cast<DeclRefExpr>(&part))
      reads_counter |= counts_with(loop, variable_in(name));
    return true;
  });
  if (reads_counter)
    return;
  VarDecl *upper = variable_in(loop.getUpperBoundVariable());
  upper->setInit(
      build.choice(loop.getPreCond(), upper->getInit(), build.integer(-1, upper->getType())));
}

} // namespace davit::cc
