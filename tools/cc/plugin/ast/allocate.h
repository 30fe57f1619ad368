// Honours `allocate` clauses and directives where Clang drops the allocator or the alignment: for
// GPUs, for static locals and for a task's private copies.
//
// For GPUs the variable becomes an ordinary local with that alignment. If its allocator may have
// traits, it is annotated, and so is a local that holds the handle; ir/allocated_variables.cpp
// does the rest.
#pragma once

#include "tools/cc/plugin/allocation_marks.h"
#include "tools/cc/plugin/ast/allocator_handles.h"

#include <llvm/ADT/TypeSwitch.h>

namespace davit::cc {

using Allocation = OMPAllocateDeclAttr;

/// Without an allocator the variable takes the default one, which a program can replace.
inline bool may_have_traits(const Allocation &allocation) {
  return allocation.getAllocatorType() == Allocation::OMPUserDefinedMemAlloc ||
         allocation.getAllocatorType() == Allocation::OMPNullMemAlloc;
}

inline void apply_alignment(const Builder &build, VarDecl &variable) {
  ASTContext &context = build.context;
  Expr *alignment = variable.getAttr<Allocation>()->getAlignment();
  if (alignment &&
      alignment->EvaluateKnownConstInt(context) > context.getDeclAlign(&variable).getQuantity())
    variable.addAttr(AlignedAttr::CreateImplicit(context, true, alignment));
}

/// Clang makes a global of any other kind, of one element if the length is not a constant.
/// davit-link takes a global in the team's memory as a wish for that memory.
inline void keep_on_stack(const Builder &build, VarDecl &variable) {
  apply_alignment(build, variable);
  if (variable.getAttr<Allocation>()->getAllocatorType() == Allocation::OMPPTeamMemAlloc &&
      variable.getType()->isConstantSizeType())
    return;
  variable.dropAttr<Allocation>();
  variable.addAttr(
      Allocation::CreateImplicit(build.context, Allocation::OMPThreadMemAlloc, nullptr, nullptr));
}

inline void annotate(VarDecl &variable, const Twine &text) {
  variable.addAttr(AnnotateAttr::CreateImplicit(variable.getASTContext(), text.str(), nullptr, 0));
}

/// The local that holds the allocator of `variable`, whose scope bounds the allocation.
inline VarDecl *holder_for(const Builder &build, VarDecl &variable, Expr *allocator) {
  ASTContext &context = build.context;
  const QualType type = context.getUIntPtrType();
  VarDecl *holder = build.variable(
      ".allocator", type, allocator ? build.converted(allocator, type) : build.integer(0, type));
  annotate(*holder, kAllocatorMark + Twine(variable.getID()));
  holder->addAttr(CleanupAttr::CreateImplicit(
      context, build.function(kEndOfAllocation, context.VoidTy, context.getPointerType(type))));
  return holder;
}

inline void mark_as_allocated(VarDecl &variable, size_t parameter = 0) {
  variable.setNRVOVariable(false);
  annotate(variable, kAllocatedMark + Twine(variable.getID()) + " " + Twine(parameter));
}

inline void set_allocator(VarDecl &variable, Expr *allocator) {
  const Allocation &old = *variable.getAttr<Allocation>();
  variable.dropAttr<Allocation>();
  variable.addAttr(Allocation::CreateImplicit(variable.getASTContext(), old.getAllocatorType(),
                                              allocator, old.getAlignment()));
}

/// In a template's instance, a variable's attribute still names the allocator of the template.
inline void renew_allocators(OMPAllocateDecl &directive) {
  for (OMPClause *clause : directive.clauselists())
    if (auto *given = dyn_cast<OMPAllocatorClause>(clause))
      for (Expr *item : directive.varlist()) {
        VarDecl *variable = variable_in(item);
        if (variable && variable->hasAttr<Allocation>())
          set_allocator(*variable, given->getAllocator());
      }
}

inline void allocate_variables_of(DeclStmt &statement) {
  SmallVector<Decl *> declarations;
  for (Decl *declaration : statement.decls()) {
    auto *variable = dyn_cast<VarDecl>(declaration);
    if (const Allocation *allocation = variable ? variable->getAttr<Allocation>() : nullptr) {
      const Builder build(*variable);
      if (!variable->hasLocalStorage()) {
        apply_alignment(build, *variable);
      } else if (compiles_for_gpu(build.context)) {
        if (may_have_traits(*allocation)) {
          declarations.push_back(holder_for(build, *variable, allocation->getAllocator()));
          mark_as_allocated(*variable);
        }
        keep_on_stack(build, *variable);
      }
    }
    declarations.push_back(declaration);
  }
  if (std::cmp_not_equal(declarations.size(), llvm::size(statement.decls())))
    statement.setDeclGroup(DeclGroupRef::Create(declarations.front()->getASTContext(),
                                                declarations.data(), declarations.size()));
}

/// For the variables that `allocate` directives name, given all of a function's declarations.
inline void allocate_declared_variables(ArrayRef<DeclStmt *> statements) {
  for (DeclStmt *statement : statements)
    if (auto *directive = dyn_cast<OMPAllocateDecl>(*statement->decl_begin()))
      renew_allocators(*directive);
  for (DeclStmt *statement : statements)
    allocate_variables_of(*statement);
}

/// A private copy that an `allocate` clause names.
struct AllocatedCopy {
  OMPClause *clause;
  unsigned index; ///< In the clause's list.
  VarDecl *variable;
};

inline SmallVector<AllocatedCopy> allocated_copies_of(OMPExecutableDirective &directive) {
  SmallVector<AllocatedCopy> found;
  for (OMPClause *clause : directive.clauses()) {
    const auto add = [&](auto copies) {
      for (auto [index, copy] : llvm::enumerate(copies))
        if (VarDecl *variable = copy ? variable_in(copy) : nullptr;
            variable && variable->hasAttr<Allocation>())
          found.push_back({clause, static_cast<unsigned>(index), variable});
    };
    llvm::TypeSwitch<OMPClause *>(clause)
        .Case<OMPPrivateClause, OMPFirstprivateClause, OMPLastprivateClause>(
            [&](auto *list) { add(list->private_copies()); })
        .Case<OMPReductionClause, OMPTaskReductionClause, OMPInReductionClause, OMPLinearClause>(
            [&](auto *list) { add(list->privates()); });
  }
  return found;
}

/// A task's copies lie in its record, wherever that is. So its body makes a second copy, by
/// `scope`.
inline OMPClause *second_copy(const Builder &build, const AllocatedCopy &copy) {
  const SourceLocation place = build.place;
  Expr *item = cast<Expr>(*std::next(copy.clause->children().begin(), copy.index));
  if (auto *clause = dyn_cast<OMPFirstprivateClause>(copy.clause))
    return OMPFirstprivateClause::Create(build.context, place, place, place, item,
                                         build.local(copy.variable),
                                         clause->inits().begin()[copy.index], nullptr);
  return OMPPrivateClause::Create(build.context, place, place, place, item,
                                  build.local(copy.variable));
}

/// A task would read the handle as it runs, when the variable may be gone.
inline void copy_handle_into_task(const Builder &build, OMPTaskDirective &task, Expr *allocator) {
  VarDecl *handle = allocator ? variable_in(allocator) : nullptr;
  if (!handle || !handle->hasLocalStorage() || mentions(task.getAssociatedStmt(), handle) ||
      lists<OMPPrivateClause, OMPFirstprivateClause>(task, handle))
    return;
  const QualType type = handle->getType().getNonReferenceType().getUnqualifiedType();
  Expr *source = build.local(build.variable(".source", type));
  add_clause(build, task,
             OMPFirstprivateClause::Create(
                 build.context, build.place, build.place, build.place,
                 allocator->IgnoreParenImpCasts(),
                 build.local(build.variable(handle->getName(), type, build.value_of(source))),
                 source, nullptr));
}

/// Whether Clang declares the copy as it does a local.
inline bool is_local(const OMPExecutableDirective &directive, const AllocatedCopy &copy) {
  return !isOpenMPTaskingDirective(directive.getDirectiveKind()) &&
         !isa<OMPTaskReductionClause, OMPInReductionClause>(copy.clause) &&
         !(isa<OMPTargetSimdDirective>(directive) && isa<OMPFirstprivateClause>(copy.clause));
}

inline void allocate_gpu_copies(const Builder &build, OMPExecutableDirective &directive,
                                ArrayRef<VarDecl *> copies, OwnAllocators &own) {
  const bool has_regions = !outlined_regions_of(build, directive).empty();
  const bool starts_in_region =
      has_regions && isOpenMPTargetExecutionDirective(directive.getDirectiveKind());
  SmallVector<std::pair<VarDecl *, size_t>> positions;
  for (VarDecl *copy : copies) {
    const Allocation &allocation = *copy->getAttr<Allocation>();
    keep_on_stack(build, *copy);
    if (!may_have_traits(allocation))
      continue;
    Expr *allocator = allocation.getAllocator();
    const auto *passed = llvm::find(own.parameters, allocator ? variable_in(allocator) : nullptr);
    positions.emplace_back(copy, passed - own.parameters.begin());
    if (passed != own.parameters.end())
      continue;
    VarDecl *holder = holder_for(build, *copy, allocator ? own.early_value_of(allocator) : nullptr);
    if (!starts_in_region)
      own.locals.push_back(holder);
    own.parameters.push_back(holder);
    pass_to_regions(build, directive, holder,
                    starts_in_region ? build.temporary(holder->getInit()) : build.local(holder));
  }
  for (const auto &[copy, position] : positions)
    mark_as_allocated(*copy, has_regions ? own.parameters.size() - position : 0);
  if (!own.locals.empty())
    declare_before_copies(build, directive, own.locals);
}

inline void allocate_private_copies(const Builder &build, OMPExecutableDirective &directive) {
  OwnAllocators own(build, directive);
  SmallVector<VarDecl *> locals;
  SmallVector<OMPClause *> second_copies;
  for (const AllocatedCopy &copy : allocated_copies_of(directive)) {
    const Allocation &allocation = *copy.variable->getAttr<Allocation>();
    if (own.is_global(allocation.getAllocator()))
      set_allocator(*copy.variable,
                    build.value_of(build.in_region(variable_in(allocation.getAllocator()))));
    auto *task = dyn_cast<OMPTaskDirective>(&directive);
    if (is_local(directive, copy)) {
      locals.push_back(copy.variable);
    } else if (!allocation.getAlignment() &&
               allocation.getAllocatorType() != Allocation::OMPUserDefinedMemAlloc) {
      continue;
    } else if (task && !isa<OMPInReductionClause>(copy.clause)) {
      second_copies.push_back(second_copy(build, copy));
      copy_handle_into_task(build, *task, allocation.getAllocator());
    } else {
      build.refuse(copy.clause->getBeginLoc(),
                   "'allocate' cannot give this clause's copy of '" +
                       copy.variable->getNameAsString() +
                       "' an alignment or an allocator of the program's own; declare a variable "
                       "in the construct's body, with an 'allocate' directive");
    }
  }
  if (compiles_for_gpu(build.context))
    allocate_gpu_copies(build, directive, locals, own);
  if (second_copies.empty())
    return;
  second_copies.push_back(new (build.context) OMPNowaitClause());
  const Region region(build, directive);
  auto *scope =
      OMPScopeDirective::Create(build.context, build.place, directive.getEndLoc(), second_copies,
                                build.inline_region(region.statement().getCapturedStmt()));
  region.set_body(scope);
  allocate_private_copies(build, *scope);
}

} // namespace davit::cc
