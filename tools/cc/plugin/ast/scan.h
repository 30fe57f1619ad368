// Runs a loop with `scan` on one thread, which carries the running value in the original variable.
//
// Clang's parallel scan ignores the original's value, swaps the combiner's operands, fails for one
// iteration, and keeps a buffer as long as the loop on the stack, one for each thread unless the
// directive is `parallel for`. Its scan within `simd` is right, so each iteration gets one.
//
//   for reduction(inscan, +: x)             for schedule(static, n) if(simd: 0)
//   for (i = 0; i < n; ++i) BODY            for (i = 0; i < n; ++i)
//                                             simd reduction(inscan, +: x)
//                                             for (once) BODY
#pragma once

#include "tools/cc/plugin/ast/directives.h"

namespace davit::cc {

inline Stmt *simd_of_one_iteration(const Builder &build, ArrayRef<OMPClause *> clauses,
                                   Stmt *body) {
  const QualType type = build.context.IntTy;
  Expr *iteration = build.local(build.variable(".scan.iteration", type));
  OMPLoopDirective::HelperExprs helpers;
  helpers.clear(1);
  helpers.CalcLastIteration = nullptr;
  helpers.IterationVarRef = iteration;
  helpers.LastIteration = build.integer(0, type);
  helpers.PreCond = build.integer(1, build.context.BoolTy);
  helpers.Init = build.assign(iteration, build.integer(0, type));
  helpers.Cond = build.compare(BO_EQ, iteration, helpers.LastIteration, type);
  helpers.Inc = build.assign(iteration, build.integer(1, type));
  helpers.Counters[0] = build.local(build.variable(".scan.counter", type));
  helpers.PrivateCounters[0] = build.local(build.variable(".scan.private", type));
  helpers.Inits[0] = helpers.Updates[0] = helpers.Finals[0] = build.nothing();
  auto *loop = new (build.context) ForStmt(build.context, nullptr, nullptr, nullptr, nullptr, body,
                                           build.place, build.place, build.place);
  return OMPSimdDirective::Create(build.context, build.place, body->getEndLoc(), 1, clauses,
                                  build.inline_region(loop), helpers);
}

/// Within `simd`, a buffer has one element and is not captured.
inline void shrink_scan_buffers(const Builder &build, OMPLoopDirective &loop,
                                OMPReductionClause &clause) {
  const Region region(build, loop);
  SmallVector<Region::Capture> captures = region.captures();
  for (auto [name, copy] : llvm::zip(clause.copy_array_temps(), clause.privates())) {
    VarDecl *buffer = variable_in(name);
    buffer->setType(copy->getType());
    name->setType(copy->getType());
    if (Expr *constructor = buffer->getInit())
      constructor->setType(copy->getType());
    llvm::erase_if(captures, [&](const Region::Capture &capture) {
      // Only Clang's own arrays have opaque lengths.
      return capture.what.capturesVariableArrayType()
                 ? isa<OpaqueValueExpr>(capture.field->getCapturedVLAType()->getSizeExpr())
                 : capture.is_of(buffer);
    });
  }
  region.set_captures(captures);
}

inline void run_scan_in_order(const Builder &build, OMPLoopDirective &loop) {
  SmallVector<OMPClause *> moved;
  SmallVector<Decl *> declarations;
  const bool is_shared = isOpenMPWorksharingDirective(loop.getDirectiveKind());
  for (OMPReductionClause *clause : clauses_of<OMPReductionClause>(loop)) {
    if (clause->getModifier() != OMPC_REDUCTION_inscan)
      continue;
    if (is_shared)
      shrink_scan_buffers(build, loop, *clause);
    take_declarations(*clause, declarations);
    remove_clause(build, loop, clause);
    moved.push_back(clause);
  }
  if (moved.empty())
    return;

  moved.push_back(build.no_simd());
  Stmt *&body = body_of(loops_of(loop).back());
  body = simd_of_one_iteration(build, moved, body);
  add_clause(build, loop,
             build.no_simd(declarations.empty() ? nullptr : build.declare(declarations)));
  if (is_shared)
    add_clause(build, loop,
               new (build.context) OMPScheduleClause(
                   build.place, build.place, build.place, build.place, build.place,
                   OMPC_SCHEDULE_static, loop.getNumIterations(), nullptr,
                   OMPC_SCHEDULE_MODIFIER_unknown, {}, OMPC_SCHEDULE_MODIFIER_unknown, {}));
}

} // namespace davit::cc
