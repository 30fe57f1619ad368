// Ends a non-rectangular nest at its true last iteration, for the sake of `lastprivate`.
//
// Clang runs the rectangle around the nest, and copies from the thread that has its far corner,
// which may be a skipped step. So a search from that corner finds the last step that is not:
//
//   for (a = steps of i; a-- && !iterations;)
//     for (i = its value at a, b = steps of j in this row; b-- && !iterations;)
//       iterations = a * most steps of j + b + 1
//
// On the way it notes where each dependent counter ends.
#pragma once

#include "tools/cc/plugin/ast/loop_nest.h"

namespace davit::cc {

class LastIterationSearch {
public:
  LastIterationSearch(const Builder &build, OMPLoopDirective &loop, ArrayRef<Level> levels)
      : build_(build), loop_(loop), levels_(levels), type_(build.context.UnsignedLongLongTy),
        iterations_(declared(".iterations", type_)) {}

  void add() {
    Stmt *search = search_from(0, number(0));
    if (!precondition_reads_counter(loop_))
      search = build_.when(loop_.getPreCond(), search);
    SmallVector<Stmt *> code{build_.declare(declarations_), search};
    if (VarDecl *saved = variable_in(loop_.getLastIteration()))
      code.push_back(set(build_.local(saved), compute(BO_Sub, iterations_, number(1))));
    else
      last_iteration_of(loop_)->setLHS(
          build_.converted(iterations_, last_iteration_of(loop_)->getType()));
    add_preparations(build_, loop_, code);
    add_precondition(build_, loop_, is(BO_NE, iterations_, 0));
  }

private:
  Expr *declared(StringRef name, QualType type) {
    VarDecl *variable = build_.variable(name, type, build_.integer(0, type));
    declarations_.push_back(variable);
    return build_.local(variable);
  }

  Expr *number(int value) const { return build_.integer(value, type_); }
  Expr *compute(BinaryOperatorKind kind, Expr *left, Expr *right) const {
    return build_.compute(kind, left, right, type_);
  }
  Expr *is(BinaryOperatorKind relation, Expr *left, int right) const {
    return build_.compare(relation, left, number(right), type_);
  }
  Expr *set(Expr *object, Expr *value) const {
    return build_.assign(object, build_.converted(value, object->getType()));
  }

  Expr *counter_after(const Level &level, Expr *steps) const {
    return compute(level.direction, level.start, compute(BO_Mul, steps, level.step));
  }

  Expr *steps_in_this_row(const Level &level) const {
    if (!level.is_dependent)
      return level.count;
    Expr *start = build_.converted(build_.converted(level.start, level.counter->getType()),
                                   level.compared_as);
    Expr *lower = level.ascends ? start : level.limit;
    Expr *upper = level.ascends ? level.limit : start;
    Expr *span = compute(BO_Sub, compute(BO_Sub, upper, lower), number(level.is_strict));
    return build_.choice(
        build_.compare(level.is_strict ? BO_LT : BO_LE, lower, upper, level.compared_as),
        compute(BO_Add, compute(BO_Div, span, level.step), number(1)), number(0));
  }

  /// The first row that the search meets is the last one that the program would run.
  Stmt *note_final_value(unsigned depth, Expr *steps) {
    const Level &level = levels_[depth];
    Expr *is_noted = declared(".is_noted", type_);
    Expr *value = declared(".final", type_);
    const_cast<Expr *&>(loop_.finals()[depth]) = set(level.counter, value);
    return build_.when(
        is(BO_EQ, is_noted, 0),
        build_.comma(set(is_noted, number(1)), set(value, counter_after(level, steps))));
  }

  /// `row` numbers the steps of the loops further out.
  Stmt *search_from(unsigned depth, Expr *row) {
    if (depth == levels_.size())
      return set(iterations_, compute(BO_Add, row, number(1)));
    const Level &level = levels_[depth];
    Expr *steps = declared(".steps", type_);
    SmallVector<Stmt *> code{set(steps, steps_in_this_row(level))};
    if (level.is_dependent)
      code.push_back(note_final_value(depth, steps));
    Stmt *step = build_.block(
        {set(steps, compute(BO_Sub, steps, number(1))),
         level.counter ? set(level.counter, counter_after(level, steps)) : build_.nothing(),
         search_from(depth + 1, compute(BO_Add, compute(BO_Mul, row, level.count), steps))});
    code.push_back(
        build_.repeat_while(build_.both(is(BO_NE, steps, 0), is(BO_EQ, iterations_, 0)), step));
    return build_.block(code);
  }

  const Builder &build_;
  OMPLoopDirective &loop_;
  ArrayRef<Level> levels_;
  QualType type_;
  SmallVector<Decl *> declarations_;
  Expr *iterations_;
};

/// `simd` leaves final values in counters that the loops do not declare themselves.
inline bool has_final_values(OMPLoopDirective &loop) {
  return loop.hasClausesOfKind<OMPLastprivateClause>() ||
         (isOpenMPSimdDirective(loop.getDirectiveKind()) &&
          llvm::any_of(loops_of(loop), [](const Stmt *statement) {
            const auto *plain = dyn_cast<ForStmt>(statement);
            return plain && isa_and_present<Expr>(plain->getInit());
          }));
}

/// Whether all the counters that have or give a dependent bound are integers.
inline bool is_searchable(OMPLoopDirective &loop, ArrayRef<Level> levels) {
  for (const Level &level : levels) {
    if (!level.count || (level.is_dependent && !level.limit))
      return false;
    for (auto [outer, counter] : llvm::zip(levels, loop.counters()))
      if (!outer.counter && (mentions(level.start, variable_in(counter)) ||
                             mentions(level.limit, variable_in(counter))))
        return false;
  }
  return true;
}

inline void end_at_last_iteration(const Builder &build, OMPLoopDirective &loop,
                                  ArrayRef<Level> levels) {
  if (llvm::none_of(levels, std::mem_fn(&Level::is_dependent)))
    return;
  for (const OMPLinearClause *clause : clauses_of<OMPLinearClause>(loop))
    for (const Expr *item : clause->varlist())
      build.refuse(item->getExprLoc(),
                   "'linear' cannot be used on a non-rectangular nest of collapsed loops; compute "
                   "the value from the counters, or leave out 'collapse'");
  if (!has_final_values(loop))
    return;
  if (is_searchable(loop, levels))
    LastIterationSearch(build, loop, levels).add();
  else
    build.refuse(build.place, "a non-rectangular nest of collapsed loops over pointers cannot have "
                              "'lastprivate' values; count with integers, or leave out 'collapse'");
}

} // namespace davit::cc
