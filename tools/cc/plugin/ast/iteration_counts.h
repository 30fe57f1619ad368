// Keeps the arithmetic that counts a nest's iterations from overflowing.
#pragma once

#include "tools/cc/plugin/ast/loop_nest.h"

#include <cmath>

namespace davit::cc {

/// Clang counts `(span + step) / step`, where `span` is the distance to the last value that passes
/// the loop's test. That sum can wrap, unless the step is a power of two. Now it counts
/// `span / step + 1`, or still 0 if `span` is -1.
inline void count_without_wrapping(const Builder &build, BinaryOperator *count) {
  if (!count || !count->getType()->isUnsignedIntegerType())
    return;
  const QualType type = count->getType();
  Expr *step = count->getRHS();
  if (const auto known = step->getIntegerConstantExpr(build.context); known && known->isPowerOf2())
    return;
  Expr *one = build.integer(1, type);
  Expr *span = build.compute(BO_Sub, count->getLHS(), step, type);
  // A choice would be a branch, which davit-link cannot move out of a collapsed loop.
  count->setLHS(build.compute(
      BO_Mul, build.compare(BO_NE, span, build.integer(-1, type), type),
      build.compute(BO_Add, build.compute(BO_Div, span, step, type), one, type), type));
  count->setRHS(one);
}

/// Whether these loops together may have more iterations than an `int` can count.
inline bool may_exceed_int(const Builder &build, ArrayRef<Level> levels) {
  double most = 1;
  for (const Level &level : levels) {
    if (const auto known = level.count->getIntegerConstantExpr(build.context))
      most *= known->roundToDouble(false);
    else
      most *= std::exp2(level.counter ? build.context.getIntWidth(level.counter->getType()) : 64);
  }
  return most > std::numeric_limits<int32_t>::max();
}

/// Redoes in 64 bits what Clang computes from the counts and the iteration's number.
class Widener {
public:
  Widener(const Builder &build, ArrayRef<Level> levels, QualType type)
      : build_(build), levels_(levels), type_(type) {}

  Expr *widened(Expr *narrow) const {
    auto *operation = dyn_cast<BinaryOperator>(narrow->IgnoreParenImpCasts());
    if (!operation || is_count(operation))
      return build_.converted(narrow->IgnoreParenImpCasts(), type_);
    return build_.compute(operation->getOpcode(), widened(operation->getLHS()),
                          widened(operation->getRHS()), type_);
  }

  /// Widens `iteration * step` within `variable = start + iteration * step`.
  void widen_distance(Stmt *update, const VarDecl *iteration) const {
    const auto *parent = dyn_cast<Expr>(update);
    const bool is_offset = parent && parent->getType()->isPointerType();
    for (Stmt *&child : update->children()) {
      auto *operand = dyn_cast_or_null<Expr>(child);
      if (!operand)
        continue;
      const BinaryOperator *product = operation_in(operand, BO_Mul);
      if (!product || !operand->isPRValue() || (iteration && !mentions(operand, iteration)))
        widen_distance(operand, iteration);
      else
        child = build_.converted(
            build_.compute(BO_Mul, widened(product->getLHS()), product->getRHS(), type_),
            is_offset ? type_ : operand->getType());
    }
  }

private:
  bool is_count(const Expr *expression) const {
    return llvm::is_contained(llvm::map_range(levels_, std::mem_fn(&Level::count)), expression);
  }

  const Builder &build_;
  ArrayRef<Level> levels_;
  QualType type_;
};

/// Gives a variable, and its name in `expression`, another type.
inline Expr *retyped(Expr *expression, QualType type) {
  variable_in(expression)->setType(type);
  expression = expression->IgnoreParenImpCasts();
  expression->setType(type);
  return expression;
}

/// Clang numbers the iterations of a plain `simd` in 32 bits if each counter has fewer.
inline void number_iterations_in_64_bits(const Builder &build, OMPLoopDirective &loop,
                                         ArrayRef<Level> levels) {
  const QualType type = build.context.LongLongTy;
  const Widener widener(build, levels, type);
  Expr *last = widener.widened(last_iteration_of(loop));
  if (VarDecl *saved = variable_in(loop.getLastIteration())) {
    saved->setInit(last);
    last = build.value_of(retyped(loop.getLastIteration(), type));
  }
  Expr *iteration = retyped(loop.getIterationVariable(), type);
  (loop.*LoopAccess::set_last_iteration)(last);
  (loop.*LoopAccess::set_start)(build.assign(iteration, build.integer(0, type)));
  (loop.*LoopAccess::set_condition)(build.compare(BO_LE, iteration, last, type));
  (loop.*LoopAccess::set_increment)(
      build.assign(iteration, build.compute(BO_Add, iteration, build.integer(1, type), type)));
  for (OMPLinearClause *clause : clauses_of<OMPLinearClause>(loop))
    for (auto [item, update, result] :
         llvm::zip(clause->varlist(), clause->updates(), clause->finals()))
      if (!counts_with(loop, variable_in(item))) {
        widener.widen_distance(update, nullptr);
        widener.widen_distance(result, nullptr);
      }
}

inline void count_iterations_exactly(const Builder &build, OMPLoopDirective &loop,
                                     ArrayRef<Level> levels) {
  if (!llvm::all_of(levels, std::mem_fn(&Level::count)))
    return;
  for (const Level &level : levels)
    count_without_wrapping(build, level.count);
  if (const auto *ordered = loop.getSingleClause<OMPOrderedClause>())
    for (Expr *count : ordered->getLoopNumIterations().drop_front(
             std::min(levels.size(), ordered->getLoopNumIterations().size())))
      count_without_wrapping(build, operation_in(count, BO_Div));

  const VarDecl *iteration = variable_in(loop.getIterationVariable());
  const bool is_narrow = build.context.getIntWidth(iteration->getType()) < 64;
  if (is_narrow && levels.size() > 1 && isa<OMPSimdDirective, OMPTargetSimdDirective>(loop) &&
      may_exceed_int(build, levels))
    number_iterations_in_64_bits(build, loop, levels);
  else if (is_narrow || levels.size() < 3 || !may_exceed_int(build, levels.drop_front()))
    return;
  // To find a counter, Clang divides by the product of the inner counts, taken in their own type.
  for (Expr *update : loop.updates())
    Widener(build, levels, iteration->getType()).widen_distance(update, iteration);
}

} // namespace davit::cc
