// Reads and edits the parts of a directive for which Clang has no public means.
#pragma once

#include "tools/cc/plugin/ast/builder.h"

#include <clang/Basic/TargetInfo.h>

namespace davit::cc {

/// Clang generates code for GPUs and SPIR-V in another way than for libomp.
inline bool compiles_for_gpu(const ASTContext &context) {
  return context.getTargetInfo().getTriple().isGPU();
}

/// The variable that an expression names, if that is all it does.
inline VarDecl *variable_in(const Expr *expression) {
  const auto *name = dyn_cast<DeclRefExpr>(expression->IgnoreParenImpCasts());
  const auto *variable = name ? dyn_cast<VarDecl>(name->getDecl()) : nullptr;
  return variable ? const_cast<VarDecl *>(variable)->getCanonicalDecl() : nullptr;
}

/// The variable that an assignment, an increment or a decrement writes, if it names one.
inline VarDecl *variable_written_by(const Stmt &statement) {
  const Expr *object = nullptr;
  if (const auto *binary = dyn_cast<BinaryOperator>(&statement); binary && binary->isAssignmentOp())
    object = binary->getLHS();
  if (const auto *unary = dyn_cast<UnaryOperator>(&statement);
      unary && unary->isIncrementDecrementOp())
    object = unary->getSubExpr();
  return object ? variable_in(object) : nullptr;
}

template <class Clause>
bool lists(const OMPVarListClause<Clause> &clause, const VarDecl *variable) {
  return llvm::is_contained(llvm::map_range(clause.varlist(), variable_in), variable);
}

/// Whether a clause of one of the kinds `Clauses` lists `variable`.
template <class... Clauses>
bool lists(const OMPExecutableDirective &directive, const VarDecl *variable) {
  const auto in = [&](const auto *clause) { return lists(*clause, variable); };
  return (llvm::any_of(directive.getClausesOfKind<Clauses>(), in) || ...);
}

inline bool counts_with(const OMPExecutableDirective &directive, const VarDecl *variable) {
  const auto *loop = dyn_cast<OMPLoopDirective>(&directive);
  return loop && llvm::is_contained(llvm::map_range(loop->counters(), variable_in), variable);
}

/// What Clang generates code from for `tile`, `unroll` and the like; otherwise null.
inline Stmt *transformed_loops_of(Stmt &statement) {
  if (auto *nest = dyn_cast<OMPCanonicalLoopNestTransformationDirective>(&statement))
    return nest->getTransformedStmt();
  if (auto *sequence = dyn_cast<OMPCanonicalLoopSequenceTransformationDirective>(&statement))
    return sequence->getTransformedStmt();
  return nullptr;
}

/// Visits each statement and expression before those within it, which a result of false skips.
inline void walk(Stmt *root, llvm::function_ref<bool(Stmt &)> visit) {
  SmallVector<Stmt *, 32> pending{root};
  while (!pending.empty()) {
    Stmt *statement = pending.pop_back_val();
    if (!statement || !visit(*statement))
      continue;
    if (Stmt *loops = transformed_loops_of(*statement))
      pending.push_back(loops);
    else if (auto *region = dyn_cast<CapturedStmt>(statement))
      pending.push_back(region->getCapturedStmt());
    else
      llvm::append_range(pending, statement->children());
  }
}

/// Whether `code` names the variable.
inline bool mentions(Stmt *code, const VarDecl *variable) {
  bool found = false;
  walk(code, [&](Stmt &part) {
    const auto *name = dyn_cast<DeclRefExpr>(&part);
    found |= name && variable && variable_in(name) == variable;
    return !found;
  });
  return found;
}

/// The loops that a directive collapses, outermost first.
inline SmallVector<Stmt *> loops_of(OMPLoopDirective &directive) {
  SmallVector<Stmt *> loops;
  OMPLoopDirective::doForAllLoops(directive.getInnermostCapturedStmt()->getCapturedStmt(), true,
                                  directive.getLoopsNumber(), [&](unsigned, Stmt *loop) {
                                    loops.push_back(loop);
                                    return false;
                                  });
  return loops;
}

/// The body is the last child of both kinds of `for`.
inline Stmt *&body_of(Stmt *loop) {
  return *std::next(loop->child_begin(), std::distance(loop->child_begin(), loop->child_end()) - 1);
}

/// Reaches protected members. Its objects serve only to hold a list of clauses.
struct DirectiveAccess : OMPExecutableDirective {
  DirectiveAccess() : OMPExecutableDirective(NoStmtClass, OMPD_unknown, {}, {}) {}

  static OMPChildren *&parts_of(OMPExecutableDirective &directive) {
    return directive.*&DirectiveAccess::Data;
  }

  static void set_clauses(const ASTContext &context, OMPExecutableDirective &directive,
                          ArrayRef<OMPClause *> clauses) {
    OMPChildren *&parts = parts_of(directive);
    OMPChildren *resized = parts_of(*createDirective<DirectiveAccess>(
        context, clauses, parts->getAssociatedStmt(), parts->getNumChildren()));
    llvm::copy(parts->getChildren(), resized->getChildren().begin());
    parts = resized;
  }
};

/// Puts `clause` first, where it prevails over others of its kind.
inline void add_clause(const Builder &build, OMPExecutableDirective &directive, OMPClause *clause) {
  SmallVector<OMPClause *> clauses{clause};
  llvm::append_range(clauses, directive.clauses());
  DirectiveAccess::set_clauses(build.context, directive, clauses);
}

inline void remove_clause(const Builder &build, OMPExecutableDirective &directive,
                          const OMPClause *clause) {
  SmallVector<OMPClause *> clauses(directive.clauses());
  llvm::erase(clauses, clause);
  DirectiveAccess::set_clauses(build.context, directive, clauses);
}

template <class Clause> SmallVector<Clause *> clauses_of(OMPExecutableDirective &directive) {
  SmallVector<Clause *> result;
  for (OMPClause *clause : directive.clauses())
    if (auto *wanted = dyn_cast<Clause>(clause))
      result.push_back(wanted);
  return result;
}

/// Takes from a clause the helper variables that Clang declares before its directive.
inline void take_declarations(OMPClauseWithPreInit &clause, SmallVectorImpl<Decl *> &taken) {
  struct Access : OMPClauseWithPreInit {
    static void clear(OMPClauseWithPreInit &clause) {
      (clause.*&Access::setPreInitStmt)(nullptr, OMPD_unknown);
    }
  };
  if (auto *declarations = cast_or_null<DeclStmt>(clause.getPreInitStmt()))
    llvm::append_range(taken, declarations->decls());
  Access::clear(clause);
}

/// The kinds of a directive's nested regions, outermost first. An unknown one is not outlined.
inline SmallVector<OpenMPDirectiveKind> region_kinds_of(const OMPExecutableDirective &directive) {
  SmallVector<OpenMPDirectiveKind> kinds;
  getOpenMPCaptureRegions(kinds, directive.getDirectiveKind());
  return kinds;
}

/// Edits the body and the captures of one of a directive's regions.
class Region {
public:
  Region(const Builder &build, OMPExecutableDirective &directive, OpenMPDirectiveKind kind)
      : build_(build), directive_(directive), kind_(kind) {}

  Region(const Builder &build, OMPExecutableDirective &directive)
      : Region(build, directive, region_kinds_of(directive).back()) {}

  CapturedStmt &statement() const {
    return const_cast<CapturedStmt &>(*directive_.getCapturedStmt(kind_));
  }

  void set_body(Stmt *body) const { set_body(statement(), body); }

  /// Makes `variable` within the region stand for `object` outside it. It becomes the first
  /// capture.
  void capture(VarDecl *variable, Expr *object) const {
    SmallVector<Capture> all{by_reference(variable, object)};
    llvm::append_range(all, captures());
    set_captures(all);
  }

  /// The same, but it becomes the last capture, in place of any that the variable had.
  void capture_last(VarDecl *variable, Expr *object) const {
    SmallVector<Capture> all = captures();
    llvm::erase_if(all, [&](const Capture &capture) { return capture.is_of(variable); });
    all.push_back(by_reference(variable, object));
    set_captures(all);
  }

  /// Makes the region use the variable itself, if it had a copy.
  void capture_by_reference(VarDecl *variable) const {
    SmallVector<Capture> all = captures();
    for (Capture &capture : all)
      if (capture.is_of(variable))
        capture = by_reference(variable, capture.source->IgnoreImpCasts());
    set_captures(all);
  }

  struct Capture {
    CapturedStmt::Capture what;
    Expr *source;
    FieldDecl *field;

    bool is_of(const VarDecl *variable) const {
      return (what.capturesVariable() || what.capturesVariableByCopy()) &&
             what.getCapturedVar()->getCanonicalDecl() == variable;
    }
  };

  SmallVector<Capture> captures() const {
    CapturedStmt &region = statement();
    SmallVector<Capture> all;
    for (auto [what, source, field] : llvm::zip(region.captures(), region.capture_inits(),
                                                region.getCapturedRecordDecl()->fields()))
      all.push_back({what, source, field});
    return all;
  }

  void set_captures(ArrayRef<Capture> all) const {
    CapturedStmt &old = statement();
    auto *record = const_cast<RecordDecl *>(old.getCapturedRecordDecl());
    for (const Capture &capture : captures())
      record->removeDecl(capture.field);
    SmallVector<CapturedStmt::Capture> whats;
    SmallVector<Expr *> sources;
    for (const auto &[what, source, field] : all) {
      whats.push_back(what);
      sources.push_back(source);
      field->setDeclContext(record);
      record->addHiddenDecl(field);
    }
    replace(old, CapturedStmt::Create(build_.context, old.getCapturedStmt(), CR_OpenMP, whats,
                                      sources, old.getCapturedDecl(), record));
  }

private:
  Capture by_reference(VarDecl *variable, Expr *object) const {
    auto *field =
        FieldDecl::Create(build_.context, statement().getCapturedDecl(), build_.place, build_.place,
                          nullptr, build_.context.getLValueReferenceType(object->getType()),
                          nullptr, nullptr, false, ICIS_NoInit);
    field->setImplicit();
    field->setAccess(AS_private);
    return {{build_.place, CapturedStmt::VCK_ByRef, variable}, object, field};
  }

  /// A region stores its body after its captures' sources, and again in its declaration.
  static void set_body(CapturedStmt &region, Stmt *body) {
    *reinterpret_cast<Stmt **>(region.capture_init_end()) = body;
    region.getCapturedDecl()->setBody(body);
  }

  void replace(CapturedStmt &old, CapturedStmt *fresh) const {
    auto *outer = cast<CapturedStmt>(directive_.getAssociatedStmt());
    if (outer == &old)
      return DirectiveAccess::parts_of(directive_)->setAssociatedStmt(fresh);
    while (outer->getCapturedStmt() != &old)
      outer = cast<CapturedStmt>(outer->getCapturedStmt());
    set_body(*outer, fresh);
  }

  const Builder &build_;
  OMPExecutableDirective &directive_;
  OpenMPDirectiveKind kind_;
};

} // namespace davit::cc
