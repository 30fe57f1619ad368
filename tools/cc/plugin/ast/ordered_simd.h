// Keeps a loop that holds `ordered simd` from being vectorised. Clang leaves no trace of that
// directive in the IR, and lets the vectoriser reorder floating-point sums in any `simd` loop.
#pragma once

#include "tools/cc/plugin/ast/directives.h"

namespace davit::cc {

inline void keep_ordered_simd_in_order(const Builder &build, OMPLoopDirective &loop) {
  if (!isOpenMPSimdDirective(loop.getDirectiveKind()))
    return;
  bool is_ordered = false;
  walk(&loop, [&](Stmt &statement) {
    if (const auto *ordered = dyn_cast<OMPOrderedDirective>(&statement))
      is_ordered |= ordered->hasClausesOfKind<OMPSIMDClause>();
    return !is_ordered;
  });
  if (is_ordered)
    add_clause(build, loop, build.no_simd());
}

} // namespace davit::cc
