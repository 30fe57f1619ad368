// Bounds a collapsed loop whose limits depend on an outer counter.
//
// Clang runs it for as many steps as its longest row could have, and skips those that fail the
// loop's condition. That goes wrong in four ways:
//
//   for (unsigned j = i; j > 0; --j)     j wraps, and passes again: now j <= i is tested too
//   for (int j = i; j != n; ++j)         j passes again beyond n: now j < n is tested
//   for (int j = i + 2; j < n; ++j)      with every row empty, the count wraps: now none is run
//   for (j = i; ...) for (k = j; ...)    k's rows are measured in one row of j only: now in all
#pragma once

#include "tools/cc/plugin/ast/loop_nest.h"

namespace davit::cc {

/// The least and the greatest value that a dependent loop's bounds have in any row.
struct Extremes {
  Expr *lower = nullptr;
  Expr *upper = nullptr;
};

/// Clang saves a bound's extreme over all rows under `name`, unless the bound is a constant.
inline Expr *extreme_of(const Builder &build, Expr *bound, Expr *count, StringRef name) {
  Expr *saved = nullptr;
  walk(count, [&](Stmt &part) {
    if (auto *use = dyn_cast<DeclRefExpr>(&part))
      if (isa<OMPCapturedExprDecl>(use->getDecl()) && use->getDecl()->getName() == name)
        saved = use;
    return true;
  });
  return saved || !bound->isEvaluatable(build.context) ? saved : bound;
}

inline Expr *lower_bound_of(const Level &level) {
  return level.ascends ? level.start : level.limit;
}
inline Expr *upper_bound_of(const Level &level) {
  return level.ascends ? level.limit : level.start;
}

inline Extremes extremes_of(const Builder &build, const Level &level) {
  if (!level.limit || !level.count)
    return {};
  Expr *lower = extreme_of(build, lower_bound_of(level), level.count, ".lower");
  Expr *upper = extreme_of(build, upper_bound_of(level), level.count, ".upper");
  return lower && upper ? Extremes{lower, upper} : Extremes{};
}

/// Recomputes the `saved` extreme of a bound, if that depends on the dependent loop `outer`.
/// A bound is linear in the counter, so its extreme is at one end of the counter's range.
inline void measure_in_all_rows(const Builder &build, Expr *bound, Expr *saved,
                                BinaryOperatorKind prefers, const Level &outer) {
  Extremes range = extremes_of(build, outer);
  if (!range.lower || !mentions(bound, variable_in(outer.counter)))
    return;
  const QualType counter_type = outer.counter->getType();
  Expr *&excluded = outer.ascends ? range.upper : range.lower;
  excluded = build.compute(outer.ascends ? BO_Sub : BO_Add, excluded,
                           build.integer(outer.is_strict, outer.compared_as), outer.compared_as);
  const QualType type = saved->getType();
  const auto at = [&](Expr *end) {
    return build.comma(build.assign(outer.counter, build.converted(end, counter_type)),
                       build.converted(bound, type));
  };
  variable_in(saved)->setInit(
      build.choice(build.compare(prefers, at(range.lower), at(range.upper), type), at(range.lower),
                   at(range.upper)));
}

inline Expr *is_within_row(const Builder &build, const Level &level) {
  const auto precedes = [&](BinaryOperatorKind relation, Expr *left, Expr *right, QualType type) {
    return build.compare(level.ascends ? relation : BinaryOperator::reverseComparisonOp(relation),
                         left, right, type);
  };
  return build.both(
      precedes(level.is_strict ? BO_LT : BO_LE, level.counter, level.limit, level.compared_as),
      precedes(BO_LE, level.start, level.counter, level.counter->getType()));
}

inline void bound_non_rectangular_loops(const Builder &build, OMPLoopDirective &loop,
                                        ArrayRef<Level> levels) {
  for (auto [depth, level, condition] : llvm::enumerate(levels, loop.finals_conditions())) {
    if (!level.limit)
      continue;
    const_cast<Expr *&>(condition) = is_within_row(build, level);
    const auto [lower, upper] = extremes_of(build, level);
    if (!lower)
      continue;
    for (const Level &outer : levels.take_front(depth)) {
      measure_in_all_rows(build, lower_bound_of(level), lower, BO_LT, outer);
      measure_in_all_rows(build, upper_bound_of(level), upper, BO_GT, outer);
    }
    add_precondition(
        build, loop,
        build.compare(level.is_strict ? BO_LT : BO_LE, lower, upper, level.compared_as));
  }
}

} // namespace davit::cc
