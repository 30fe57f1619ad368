// Tells the runtime what a `map` clause leaves out: the struct that a member belongs to, the
// members through which an item is reached, and that an item is constant.
//
// For `map(s.p[0:n])`, Clang 22 no longer maps `s.p`, so a kernel that used `s` would follow the
// host's pointer. With these hints the runtime provides the rest: see device/partial_structs.h.
#pragma once

#include "tools/cc/plugin/ast/list_items.h"

namespace davit::cc {

/// Where an object lies.
struct Whereabouts {
  Expr *holder = nullptr; ///< The outermost struct that it is part of, or the pointer to that.
  QualType holder_type;
  Expr *pointer = nullptr; ///< The last pointer that is followed to reach it.
};

inline Whereabouts whereabouts_of(Expr *object) {
  Whereabouts found;
  for (;;) {
    object = object->IgnoreParenImpCasts();
    Expr *base = nullptr;
    bool follows_pointer = true;
    if (auto *member = dyn_cast<MemberExpr>(object)) {
      const auto *field = dyn_cast<FieldDecl>(member->getMemberDecl());
      if (!field || field->getType()->isReferenceType() ||
          isa<ArraySectionExpr>(member->getBase()->IgnoreParenImpCasts()))
        return found;
      base = found.holder = member->getBase()->IgnoreParenBaseCasts();
      follows_pointer = member->isArrow();
      found.holder_type = follows_pointer ? base->getType()->getPointeeType() : base->getType();
    } else if (auto *section = dyn_cast<ArraySectionExpr>(object)) {
      base = section->getBase();
      follows_pointer = base_type_of(*section)->isPointerType();
    } else if (auto *element = dyn_cast<ArraySubscriptExpr>(object)) {
      base = element->getBase();
      follows_pointer = base->IgnoreParenImpCasts()->getType()->isPointerType();
    } else if (auto *unary = dyn_cast<UnaryOperator>(object);
               unary && unary->getOpcode() == UO_Deref) {
      base = unary->getSubExpr();
    } else {
      return found;
    }
    if (follows_pointer) {
      found.pointer = base->IgnoreParenImpCasts();
      return found;
    }
    object = base;
  }
}

/// `member` is a pointer in the holder, or null.
inline std::optional<ListItem> struct_hint(const ListItemBuilder &build, const Whereabouts &place,
                                           Expr *member) {
  const RecordDecl *record = place.holder ? place.holder_type->getAsRecordDecl() : nullptr;
  if (!record || record->hasFlexibleArrayMember() || place.holder->HasSideEffects(build.context) ||
      (member && member->HasSideEffects(build.context)))
    return std::nullopt;
  const uint64_t bytes = build.context.getTypeSizeInChars(place.holder_type).getQuantity();
  if (bytes >= UINT32_MAX)
    return std::nullopt;
  Expr *address =
      build.as_number(place.holder->getType()->isPointerType() ? build.value_of(place.holder)
                                                               : build.address_of(place.holder));
  Expr *size = build.number(bytes);
  if (member) {
    Expr *offset = build.compute(build.as_number(build.address_of(member)), BO_Sub, address);
    size = build.compute(build.compute(offset, BO_Shl, build.number(32)), BO_Add,
                         build.number(bytes + (uint64_t{1} << 32)));
  }
  return build.hint(MapHint::Struct, address, size);
}

/// The loader says which variables cannot be written, but not which other memory.
inline bool is_constant_section(const ASTContext &context, Expr *item) {
  const auto *section = dyn_cast<ArraySectionExpr>(item->IgnoreParenImpCasts());
  return section && whereabouts_of(item).pointer && !item->HasSideEffects(context) &&
         context.getBaseElementType(element_type_of(context, *section)).isConstQualified();
}

inline void describe_mapped_members(const ListItemBuilder &build,
                                    OMPExecutableDirective &directive) {
  if (isa<OMPTargetExitDataDirective>(directive))
    return;
  // A region maps the members that it names, and those of `this` that it uses.
  const bool is_region = isOpenMPTargetExecutionDirective(directive.getDirectiveKind());
  SmallVector<OMPClause *> clauses(directive.clauses());
  const auto add = [&](const std::optional<ListItem> &hint) {
    if (hint)
      clauses.push_back(build.map_clause(*hint));
  };
  for (OMPMapClause *clause : clauses_of<OMPMapClause>(directive)) {
    if (clause->isImplicit() || clause->getIteratorModifier())
      continue;
    for (Expr *item : clause->varlist()) {
      if (clause->getMapType() == OMPC_MAP_tofrom && is_constant_section(build.context, item))
        add(build.hint(MapHint::Constant, build.as_number(build.address_of(item->IgnoreParens())),
                       build.number(0)));
      Whereabouts place = whereabouts_of(item);
      if (!is_region)
        add(struct_hint(build, place, nullptr));
      while (Expr *pointer = place.pointer) {
        place = whereabouts_of(pointer);
        if (!is_region || !isa_and_nonnull<CXXThisExpr>(place.pointer))
          add(struct_hint(build, place, pointer));
      }
    }
  }
  if (clauses.size() > directive.getNumClauses())
    DirectiveAccess::set_clauses(build.context, directive, clauses);
}

} // namespace davit::cc
