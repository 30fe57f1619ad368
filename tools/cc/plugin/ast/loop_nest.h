// Reads and edits the expressions by which Clang runs a nest of loops as one.
#pragma once

#include "common/llvm/differences.h"
#include "tools/cc/plugin/ast/directives.h"

namespace davit::cc {

/// Reaches protected members.
struct LoopAccess : OMPLoopDirective {
  static constexpr auto set_precondition = &LoopAccess::setPreCond;
  static constexpr auto set_preparations = &LoopAccess::setPreInits;
  static constexpr auto set_last_iteration = &LoopAccess::setLastIteration;
  static constexpr auto set_start = &LoopAccess::setInit;
  static constexpr auto set_condition = &LoopAccess::setCond;
  static constexpr auto set_increment = &LoopAccess::setInc;
};

inline void add_precondition(const Builder &build, OMPLoopDirective &loop, Expr *condition) {
  (loop.*LoopAccess::set_precondition)(build.both(loop.getPreCond(), condition));
}

/// For an iterator without `<`, it does. Only the code that runs the loop can then evaluate it.
inline bool precondition_reads_counter(OMPLoopDirective &loop) {
  return llvm::any_of(loop.counters(), [&](const Expr *counter) {
    return mentions(loop.getPreCond(), variable_in(counter));
  });
}

/// Adds to the code that precedes the loop in each function that needs its bounds. That code may
/// assign to the counters, and what it declares lasts until after the loop.
inline void add_preparations(const Builder &build, OMPLoopDirective &loop, ArrayRef<Stmt *> added) {
  SmallVector<Stmt *> all;
  if (auto *block = dyn_cast_or_null<CompoundStmt>(loop.getPreInits()))
    llvm::append_range(all, block->body());
  else if (loop.getPreInits())
    all.push_back(loop.getPreInits());
  llvm::append_range(all, added);
  (loop.*LoopAccess::set_preparations)(build.block(all));
}

/// Null unless the expression is an operation of that kind.
inline BinaryOperator *operation_in(Expr *expression, BinaryOperatorKind kind) {
  auto *operation =
      dyn_cast_or_null<BinaryOperator>(expression ? expression->IgnoreParenImpCasts() : nullptr);
  return operation && operation->getOpcode() == kind ? operation : nullptr;
}

/// `count * count * ... - 1`. Clang saves it in a variable unless it is a constant.
inline BinaryOperator *last_iteration_of(OMPLoopDirective &loop) {
  VarDecl *saved = variable_in(loop.getLastIteration());
  return operation_in(saved ? saved->getInit() : loop.getLastIteration(), BO_Sub);
}

/// One loop of a nest. All of the directive's expressions share these nodes.
struct Level {
  /// The number of steps, a division by the step. For a dependent loop it is the most in any row.
  BinaryOperator *count = nullptr;

  // `counter = start +- iteration * step`. They are null unless the counter is an integer.
  Expr *counter = nullptr;
  Expr *start = nullptr;
  Expr *step = nullptr;
  BinaryOperatorKind direction = BO_Add;

  /// Whether a bound depends on an outer counter.
  bool is_dependent = false;

  // The condition of a dependent loop. `limit` is null unless it compares integers.
  Expr *limit = nullptr;
  QualType compared_as;
  bool ascends = true;
  bool is_strict = true;
};

inline void read_update(Level &level, Expr *update) {
  BinaryOperator *assignment = operation_in(update, BO_Assign);
  if (!assignment || !assignment->getLHS()->getType()->isIntegerType())
    return;
  auto *sum = dyn_cast<BinaryOperator>(assignment->getRHS()->IgnoreParenImpCasts());
  BinaryOperator *distance = sum ? operation_in(sum->getRHS(), BO_Mul) : nullptr;
  if (!distance || !sum->isAdditiveOp())
    return;
  level.counter = assignment->getLHS();
  level.start = sum->getLHS();
  level.step = distance->getRHS();
  level.direction = sum->getOpcode();
}

inline void read_condition(Level &level, Expr *condition) {
  auto *test = dyn_cast<BinaryOperator>(condition->IgnoreParenImpCasts());
  if (!level.counter || !test || !test->isComparisonOp() ||
      !test->getLHS()->getType()->isIntegerType())
    return;
  const bool counter_is_left = variable_in(test->getLHS()) == variable_in(level.counter);
  level.limit = counter_is_left ? test->getRHS() : test->getLHS();
  level.compared_as = test->getLHS()->getType();
  level.ascends = level.direction == BO_Add;
  level.is_strict = test->getOpcode() != BO_LE && test->getOpcode() != BO_GE;
}

/// Makes `upper - lower + 1` the usual `(upper - lower - is_strict + step) / step`.
inline void count_by_steps(const Builder &build, const Level &level) {
  const QualType type = level.count->getType();
  Expr *step = level.limit ? build.converted(level.step, type) : build.integer(1, type);
  Expr *span = build.compute(BO_Sub, level.count->getLHS(),
                             build.integer(level.limit && level.is_strict, type), type);
  level.count->setOpcode(BO_Div);
  level.count->setLHS(build.compute(BO_Add, span, step, type));
  level.count->setRHS(step);
}

/// The loops that a directive collapses, outermost first.
inline SmallVector<Level> levels_of(const Builder &build, OMPLoopDirective &loop) {
  SmallVector<Level> levels(loop.getLoopsNumber());
  BinaryOperator *last = last_iteration_of(loop);
  Expr *rest = last ? last->getLHS() : nullptr;
  for (Level &level : llvm::reverse(llvm::drop_begin(levels))) {
    BinaryOperator *product = operation_in(rest, BO_Mul);
    level.count = product ? operation_in(product->getRHS(), BO_Div) : nullptr;
    if (product && !level.count && kOwnClang.counts_inner_triangles_without_step())
      level.count = operation_in(product->getRHS(), BO_Add);
    rest = product ? product->getLHS() : nullptr;
  }
  levels.front().count = operation_in(rest, BO_Div);
  for (auto [level, update, condition] :
       llvm::zip(levels, loop.updates(), loop.finals_conditions())) {
    read_update(level, update);
    level.is_dependent = condition != nullptr;
    if (condition)
      read_condition(level, condition);
    if (level.count && level.count->getOpcode() == BO_Add)
      count_by_steps(build, level);
  }
  return levels;
}

} // namespace davit::cc
