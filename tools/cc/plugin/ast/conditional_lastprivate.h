// Gives each run of a construct with `lastprivate(conditional: x)` its own record of the last
// iteration that assigned. Clang keeps one in a global, and never resets it.
//
//   for (...) BODY            for (...) {
//                               assigned = 0
//                               BODY, with `(assigned = 1, x = ...)` for each `x = ...`
//                               if (assigned) critical
//                                 if (iteration >= latest) latest = iteration, original x = x
//                             }
//
// `latest` is a local of one thread. The others get its address from the directive's own parallel
// region or else by `copyprivate`, and Clang's barrier after any `lastprivate` keeps it alive.
#pragma once

#include "tools/cc/plugin/ast/directives.h"

namespace davit::cc {

/// Makes the assignments of a variable within some code raise a flag.
class AssignmentMarker {
public:
  AssignmentMarker(const Builder &build, const VarDecl *variable, VarDecl *flag)
      : build_(build), variable_(variable), flag_(flag) {}

  /// Says whether there were any.
  bool mark(Stmt *&code) const {
    if (!code || isa<LambdaExpr>(code))
      return false;
    if (assigns(*code)) {
      code = build_.comma(raise(), cast<Expr>(code));
      return true;
    }
    if (Stmt *loops = transformed_loops_of(*code))
      return mark_children(*loops);
    if (auto *directive = dyn_cast<OMPExecutableDirective>(code);
        directive && directive->hasAssociatedStmt()) {
      if (!is_assignment(*directive))
        return mark_within(*directive);
      code = build_.block({raise(), code});
      return true;
    }
    code = unshared(code);
    return mark_children(*code);
  }

private:
  Expr *raise() const {
    return build_.assign(build_.in_region(flag_), build_.integer(1, flag_->getType()));
  }

  bool assigns(const Stmt &code) const {
    if (const auto *parentheses = dyn_cast<ParenExpr>(&code))
      return assigns(*parentheses->getSubExpr());
    if (const auto *binary = dyn_cast<BinaryOperator>(&code); binary && binary->isCommaOp())
      return assigns(*binary->getLHS()) || assigns(*binary->getRHS());
    return variable_written_by(code) == variable_;
  }

  /// A template's instances share the statements that mention no local and convert nothing.
  Stmt *unshared(Stmt *code) const {
    if (auto *block = dyn_cast<CompoundStmt>(code))
      return CompoundStmt::Create(build_.context, {block->body_begin(), block->body_end()},
                                  block->getStoredFPFeaturesOrDefault(), block->getLBracLoc(),
                                  block->getRBracLoc());
    if (auto *loop = dyn_cast<DoStmt>(code))
      return new (build_.context) DoStmt(loop->getBody(), loop->getCond(), loop->getDoLoc(),
                                         loop->getWhileLoc(), loop->getRParenLoc());
    return code;
  }

  bool mark_children(Stmt &code) const {
    bool marked = false;
    for (Stmt *&child : code.children())
      marked |= mark(child);
    return marked;
  }

  bool is_assignment(OMPExecutableDirective &directive) const {
    if (const auto *atomic = dyn_cast<OMPAtomicDirective>(&directive)) {
      const auto names = [&](const Expr *part) { return part && variable_in(part) == variable_; };
      return names(atomic->getV()) || names(atomic->getR()) ||
             (names(atomic->getX()) && !atomic->hasClausesOfKind<OMPReadClause>());
    }
    for (const OMPLastprivateClause *clause : clauses_of<OMPLastprivateClause>(directive))
      if (clause->getKind() != OMPC_LASTPRIVATE_conditional && lists(*clause, variable_))
        return true;
    return lists<OMPReductionClause, OMPLinearClause>(directive, variable_);
  }

  /// A task may outlive the flag, and a target region cannot reach it.
  bool mark_within(OMPExecutableDirective &directive) const {
    const OpenMPDirectiveKind kind = directive.getDirectiveKind();
    if (!isa<CapturedStmt>(directive.getAssociatedStmt()))
      return mark_children(directive);
    if (kind == OMPD_task || isOpenMPTargetExecutionDirective(kind) ||
        directive.hasClausesOfKind<OMPNogroupClause>() || counts_with(directive, variable_) ||
        (lists<OMPPrivateClause, OMPFirstprivateClause>(directive, variable_) &&
         !lists<OMPLastprivateClause>(directive, variable_)))
      return false;
    const Region innermost(build_, directive);
    Stmt *body = innermost.statement().getCapturedStmt();
    if (!mark(body))
      return false;
    innermost.set_body(body);
    for (const OpenMPDirectiveKind region : region_kinds_of(directive))
      if (region != OMPD_unknown)
        Region(build_, directive, region).capture(flag_, build_.in_region(flag_));
    return true;
  }

  const Builder &build_;
  const VarDecl *variable_;
  VarDecl *flag_;
};

struct ConditionalVariable {
  VarDecl *variable;
  Expr *original;
  Expr *latest; ///< Null where one thread runs all the iterations.
};

/// `single copyprivate(pointer)`, as an expression.
inline Expr *broadcast(const Builder &build, VarDecl *pointer) {
  Expr *from = build.local(build.variable(".from", pointer->getType()));
  Expr *to = build.local(build.variable(".to", pointer->getType()));
  OMPClause *clause =
      OMPCopyprivateClause::Create(build.context, build.place, build.place, build.place,
                                   build.local(pointer), from, to, build.assign(to, from));
  Stmt *single = OMPSingleDirective::Create(build.context, build.place, build.place, clause,
                                            build.inline_region(build.block({})));
  return new (build.context) StmtExpr(build.block({single, build.nothing()}), build.context.IntTy,
                                      build.place, build.place, 0);
}

/// Makes a `latest` for all of the directive's threads, with any `declarations` that must precede.
inline Expr *share_latest(const Builder &build, OMPExecutableDirective &directive,
                          SmallVectorImpl<Decl *> &declarations) {
  ASTContext &context = build.context;
  const QualType type = context.UnsignedLongLongTy;
  VarDecl *latest = build.variable(".latest", type, build.integer(0, type));
  if (isOpenMPParallelDirective(directive.getDirectiveKind())) {
    // A declaration would come before any target region that the directive includes.
    Region(build, directive).capture(latest, build.temporary(latest->getInit()));
    return build.in_region(latest);
  }
  VarDecl *address = build.variable(".latest.address", context.getPointerType(type),
                                    build.address_of(build.local(latest)));
  declarations.append(
      {latest, address, build.variable(".broadcast", context.IntTy, broadcast(build, address))});
  return build.pointee_of(build.local(address));
}

/// Surrounds one iteration or section with the code that passes on what it assigned.
inline Stmt *with_updates(const Builder &build, ArrayRef<ConditionalVariable> variables, Stmt *body,
                          Expr *iteration) {
  ASTContext &context = build.context;
  SmallVector<Decl *> flags;
  SmallVector<Stmt *> updates;
  for (const auto &[variable, original, latest] : variables) {
    VarDecl *flag = build.variable(".assigned", context.BoolTy, build.integer(0, context.BoolTy));
    flags.push_back(flag);
    if (!AssignmentMarker(build, variable, flag).mark(body))
      continue;
    Stmt *update = build.assign(original, build.in_region(variable));
    if (latest) {
      Expr *advance = build.assign(latest, build.converted(iteration, latest->getType()));
      update = OMPCriticalDirective::Create(
          context, {&context.Idents.get("__davit_conditional"), build.place}, build.place,
          build.place, {},
          build.when(build.compare(BO_GE, iteration, latest, latest->getType()),
                     build.block({advance, update})));
    }
    updates.push_back(build.when(build.local(flag), update));
  }
  return build.block({build.declare(flags), body, build.block(updates)});
}

/// Replaces `clause` by one that makes the private copies, but copies back only loop counters.
inline void take_over(const Builder &build, OMPExecutableDirective &directive,
                      OMPLastprivateClause &clause,
                      SmallVectorImpl<ConditionalVariable> &variables) {
  const SmallVector<Expr *> names(clause.varlist());
  const SmallVector<Expr *> originals(clause.destination_exprs());
  SmallVector<Expr *> assignments(clause.assignment_ops());
  SmallVector<Decl *> declarations;
  take_declarations(clause, declarations);
  const bool is_shared = isOpenMPWorksharingDirective(directive.getDirectiveKind());
  for (auto [name, original, assignment] : llvm::zip(names, originals, assignments)) {
    if (counts_with(directive, variable_in(name)))
      continue;
    assignment = build.nothing();
    variables.push_back({variable_in(name), original,
                         is_shared ? share_latest(build, directive, declarations) : nullptr});
  }
  OMPLastprivateClause *plain = OMPLastprivateClause::Create(
      build.context, clause.getBeginLoc(), clause.getLParenLoc(), clause.getEndLoc(), names,
      SmallVector<Expr *>(clause.source_exprs()), originals, assignments, OMPC_LASTPRIVATE_unknown,
      {}, {}, declarations.empty() ? nullptr : build.declare(declarations),
      clause.getPostUpdateExpr());
  plain->setPrivateCopies(SmallVector<Expr *>(clause.private_copies()));
  remove_clause(build, directive, &clause);
  add_clause(build, directive, plain);
}

inline void record_conditional_lastprivates(const Builder &build,
                                            OMPExecutableDirective &directive) {
  SmallVector<ConditionalVariable> variables;
  for (OMPLastprivateClause *clause : clauses_of<OMPLastprivateClause>(directive))
    if (clause->getKind() == OMPC_LASTPRIVATE_conditional)
      take_over(build, directive, *clause, variables);
  if (variables.empty())
    return;

  if (auto *loop = dyn_cast<OMPLoopDirective>(&directive)) {
    const SmallVector<Stmt *> loops = loops_of(*loop);
    // So that `continue` does not skip the updates.
    body_of(loops.back()) =
        new (build.context) DoStmt(body_of(loops.back()), build.integer(0, build.context.BoolTy),
                                   build.place, build.place, build.place);
    body_of(loops.front()) =
        with_updates(build, variables, body_of(loops.front()), loop->getIterationVariable());
    if (variables.front().latest)
      add_clause(build, directive, build.no_simd());
    return;
  }
  const Region region(build, directive);
  SmallVector<Stmt *> sections;
  for (Stmt *section : region.statement().getCapturedStmt()->children())
    sections.push_back(with_updates(build, variables, section,
                                    build.integer(sections.size(), build.context.IntTy)));
  region.set_body(build.block(sections));
}

} // namespace davit::cc
