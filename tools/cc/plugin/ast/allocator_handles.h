// Brings an allocator's handle into each function that Clang makes of a directive.
#pragma once

#include "tools/cc/plugin/ast/loop_nest.h"

namespace davit::cc {

/// The directive's own `teams` and `parallel` regions, outermost first.
inline std::vector<Region> outlined_regions_of(const Builder &build,
                                               OMPExecutableDirective &directive) {
  std::vector<Region> regions;
  for (const OpenMPDirectiveKind kind : region_kinds_of(directive))
    if (kind == OMPD_teams || kind == OMPD_parallel)
      regions.emplace_back(build, directive, kind);
  return regions;
}

/// Makes `handle` the last parameter of each outlined region. `object` is evaluated outside them.
inline void pass_to_regions(const Builder &build, OMPExecutableDirective &directive,
                            VarDecl *handle, Expr *object) {
  for (const Region &region : outlined_regions_of(build, directive))
    region.capture_last(handle, std::exchange(object, build.in_region(handle)));
}

/// Declares `locals` ahead of the private copies in the function that meets the directive, or in
/// the kernel of a `target` or `target simd`.
inline void declare_before_copies(const Builder &build, OMPExecutableDirective &directive,
                                  MutableArrayRef<Decl *> locals) {
  if (auto *loop = dyn_cast<OMPTargetSimdDirective>(&directive))
    return add_preparations(build, *loop, build.declare(locals));
  const auto add = [&](ArrayRef<Expr *> originals, ArrayRef<Expr *> copies, Stmt *declarations) {
    add_clause(build, directive,
               OMPFirstprivateClause::Create(build.context, build.place, build.place, build.place,
                                             originals, copies, originals, declarations));
  };
  if (!isa<OMPTargetDirective>(directive))
    return add({}, {}, build.declare(locals));
  // A clause's declarations would stay on the host. So each poses as a copy of something unread.
  for (Decl *local : llvm::reverse(locals))
    add(build.local(VarDecl::Create(build.context, build.context.getTranslationUnitDecl(),
                                    build.place, build.place, &build.context.Idents.get(".unread"),
                                    build.context.IntTy, nullptr, SC_Extern)),
        build.local(cast<VarDecl>(local)), nullptr);
}

/// Clang's parser crashes if `uses_allocators` on a combined directive makes it capture a global.
/// It does not capture one that is `declare target`, and for a constant that changes nothing else.
inline void put_traits_on_device(VarDecl &variable) {
  ASTContext &context = variable.getASTContext();
  const ArrayType *array = context.getAsConstantArrayType(variable.getType());
  if (!array || !variable.hasInit() || !variable.hasConstantInitialization() ||
      !array->getElementType().isConstQualified() || variable.hasAttr<OMPDeclareTargetDeclAttr>())
    return;
  const TagDecl *element = array->getElementType()->getAsTagDecl();
  const TypedefNameDecl *name = element ? element->getTypedefNameForAnonDecl() : nullptr;
  if (name && name->getName() == "omp_alloctrait_t")
    variable.addAttr(OMPDeclareTargetDeclAttr::CreateImplicit(
        context, OMPDeclareTargetDeclAttr::MT_To, OMPDeclareTargetDeclAttr::DT_Any, nullptr, false,
        -1, variable.getSourceRange()));
}

/// The allocators that a `target` makes for itself by `uses_allocators(handle(traits))`.
///
/// For GPUs, Clang does not make them. ir/allocated_variables.cpp destroys those made here. For any
/// target, it leaves the handle out of the regions of a combined directive.
class OwnAllocators {
public:
  OwnAllocators(const Builder &build, OMPExecutableDirective &directive) : build_(build) {
    for (OMPUsesAllocatorsClause *clause : clauses_of<OMPUsesAllocatorsClause>(directive))
      for (unsigned i = 0; i < clause->getNumberOfAllocators(); ++i)
        if (const auto named = clause->getAllocatorData(i); named.AllocatorTraits) {
          VarDecl *handle = variable_in(named.Allocator);
          make(directive, handle, named.AllocatorTraits);
          if (handle->hasGlobalStorage()) {
            globals_.push_back(handle);
            llvm::replace(clause->children(), static_cast<Stmt *>(named.Allocator),
                          static_cast<Stmt *>(build.in_region(handle)));
          }
        }
  }

  /// What the kernel of a `target` or `target simd` must declare first.
  SmallVector<Decl *> locals;

  /// The handles that were passed to the regions, in order.
  SmallVector<VarDecl *> parameters;

  /// Private copies come before the handles have their names, so this reads them from `locals`.
  Expr *early_value_of(Expr *allocator) const {
    VarDecl *local = local_of_.lookup(variable_in(allocator));
    return build_.value_of(local ? build_.local(local) : allocator);
  }

  /// In a clause, Clang would take such a handle's name for the global, not for the region's own.
  bool is_global(const Expr *allocator) const {
    return allocator && llvm::is_contained(globals_, variable_in(allocator));
  }

private:
  void make(OMPExecutableDirective &directive, VarDecl *handle, Expr *traits) {
    const bool has_regions = !outlined_regions_of(build_, directive).empty();
    if (!compiles_for_gpu(build_.context))
      return pass_to_regions(build_, directive, handle, build_.in_region(handle));
    const QualType type = handle->getType().getNonReferenceType();
    Expr *made = creation(directive, type, traits);
    if (has_regions) {
      parameters.push_back(handle);
      return pass_to_regions(build_, directive, handle, build_.temporary(made));
    }
    VarDecl *local = local_of_[handle] = build_.variable(".made", type, made);
    locals.push_back(local);
    VarDecl *copy = build_.variable(handle->getName(), type, build_.value_of(build_.local(local)));
    add_clause(build_, directive,
               OMPPrivateClause::Create(build_.context, build_.place, build_.place, build_.place,
                                        build_.local(handle), build_.local(copy)));
  }

  Expr *creation(OMPExecutableDirective &directive, QualType type, Expr *traits) const {
    ASTContext &context = build_.context;
    traits = traits->IgnoreParenImpCasts();
    const int64_t count = context.getAsConstantArrayType(traits->getType())->getSExtSize();
    if (VarDecl *array = variable_in(traits);
        array && directive.getCapturedStmt(OMPD_target)->capturesVariable(array))
      traits = build_.in_region(array);
    return build_.call("__kmpc_init_allocator", type,
                       {build_.integer(0, context.IntTy),
                        build_.integer(0, context.getUIntPtrType()),
                        build_.integer(count, context.IntTy), build_.address_of(traits)});
  }

  const Builder &build_;
  llvm::DenseMap<VarDecl *, VarDecl *> local_of_;
  SmallVector<VarDecl *> globals_;
};

} // namespace davit::cc
