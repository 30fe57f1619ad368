// Bounds a collapsed loop whose limits depend on an outer counter.
//
// Clang runs it for as many steps as its longest row could have, and skips those that fail the
// loop's condition. That goes wrong in two ways:
//
//   for (unsigned j = i; j > 0; --j)     j wraps, and passes again: now j <= i is tested too
//   for (int j = i + 2; j < n; ++j)      with every row empty, the count wraps: now none is run
#pragma once

#include "tools/cc/plugin/ast/directives.h"

namespace davit::cc {

/// One loop of a nest, in the terms of the code that Clang has prepared for it.
struct InnerLoop {
  Expr *counter;
  Expr *start;
  Expr *limit;
  QualType compared_as;
  bool ascends;
  bool is_strict;
};

/// Reads `counter = start +- step * iteration`, and a comparison of the counter with its limit.
inline std::optional<InnerLoop> read_inner_loop(Expr *update, Expr *condition) {
  auto *assignment = dyn_cast<BinaryOperator>(update->IgnoreUnlessSpelledInSource());
  auto *test = dyn_cast<BinaryOperator>(condition->IgnoreParenImpCasts());
  if (!assignment || assignment->getOpcode() != BO_Assign || !test || !test->isRelationalOp())
    return {};
  Expr *counter = assignment->getLHS();
  auto *sum = dyn_cast<BinaryOperator>(assignment->getRHS()->IgnoreParenImpCasts());
  const bool counter_is_left = variable_in(test->getLHS()) == variable_in(counter);
  if (!sum || !sum->isAdditiveOp() || !counter->getType()->isIntegerType() ||
      !test->getLHS()->getType()->isIntegerType())
    return {};
  const BinaryOperatorKind relation =
      counter_is_left ? test->getOpcode() : BinaryOperator::reverseComparisonOp(test->getOpcode());
  return InnerLoop{counter,
                   sum->getLHS(),
                   counter_is_left ? test->getRHS() : test->getLHS(),
                   test->getLHS()->getType(),
                   relation == BO_LT || relation == BO_LE,
                   relation == BO_LT || relation == BO_GT};
}

/// The expressions for each loop's number of steps, which Clang multiplies and reduces by one.
inline SmallVector<Expr *> step_counts_of(OMPLoopDirective &loop) {
  Expr *last = loop.getLastIteration();
  if (VarDecl *saved = variable_in(last))
    last = saved->getInit();
  SmallVector<Expr *> counts(loop.getLoopsNumber());
  auto *rest = last ? dyn_cast<BinaryOperator>(last->IgnoreParenImpCasts()) : nullptr;
  if (!rest || rest->getOpcode() != BO_Sub)
    return counts;
  for (Expr *&count : llvm::reverse(counts)) {
    rest = dyn_cast<BinaryOperator>(rest->getLHS()->IgnoreParenImpCasts());
    if (!rest || rest->getOpcode() != BO_Mul)
      break;
    count = rest->getRHS();
  }
  return counts;
}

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

inline void add_precondition(const Builder &build, OMPLoopDirective &loop, Expr *condition) {
  struct Access : OMPLoopDirective {
    static void set(OMPLoopDirective &loop, Expr *condition) {
      (loop.*&Access::setPreCond)(condition);
    }
  };
  Access::set(loop, build.both(loop.getPreCond(), condition));
}

inline void bound_non_rectangular_loops(const Builder &build, OMPLoopDirective &loop) {
  for (auto [update, condition, count] :
       llvm::zip(loop.updates(), loop.finals_conditions(), step_counts_of(loop))) {
    const std::optional<InnerLoop> inner =
        condition ? read_inner_loop(update, condition) : std::nullopt;
    if (!inner)
      continue;
    const auto [counter, start, limit, compared_as, ascends, is_strict] = *inner;
    const QualType type = counter->getType();
    if (type->isUnsignedIntegerType() || build.context.isPromotableIntegerType(type))
      const_cast<Expr *&>(condition) =
          build.both(condition, build.compare(ascends ? BO_GE : BO_LE, counter, start, type));
    Expr *lower = extreme_of(build, ascends ? start : limit, count, ".lower");
    Expr *upper = extreme_of(build, ascends ? limit : start, count, ".upper");
    if (count && lower && upper)
      add_precondition(build, loop,
                       build.compare(is_strict ? BO_LT : BO_LE, lower, upper, compared_as));
  }
}

} // namespace davit::cc
