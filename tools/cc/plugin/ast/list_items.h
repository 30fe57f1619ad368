// Makes list items for `map`, `to` and `from` clauses, among them the hints of map_hints.h.
#pragma once

#include "common/abi/map_hints.h"
#include "tools/cc/plugin/ast/directives.h"

namespace davit::cc {

/// A list item as code generation sees it.
struct ListItem {
  Expr *expression;
  ValueDecl *variable;
  OMPClauseMappableExprCommon::MappableExprComponentList components;
  Expr *mapper = nullptr;
};

/// All numbers are of type size_t.
class ListItemBuilder : public Builder {
public:
  using Builder::Builder;

  Expr *number(uint64_t value) const {
    return IntegerLiteral::Create(context, llvm::APInt(64, value), context.getSizeType(), place);
  }
  Expr *number(Expr *value, uint64_t if_absent) const {
    return value ? converted(value, context.getSizeType()) : number(if_absent);
  }
  Expr *size_of(QualType type) const {
    return new (context)
        UnaryExprOrTypeTraitExpr(UETT_SizeOf, context.getTrivialTypeSourceInfo(type, place),
                                 context.getSizeType(), place, place);
  }
  Expr *as_number(Expr *pointer) const {
    return cast_to(context.getSizeType(), CK_PointerToIntegral, pointer);
  }
  Expr *compute(Expr *left, BinaryOperatorKind kind, Expr *right) const {
    return binary(kind, left, right, context.getSizeType());
  }

  /// It still prints as the section, which is how the runtime's messages name it.
  Expr *first_byte_of(ArraySectionExpr *section) const {
    return ImplicitCastExpr::Create(context, context.CharTy, CK_NoOp, section, nullptr, VK_LValue,
                                    {});
  }

  /// An item with a variable of its own, which Clang neither combines with others nor looks into.
  ListItem opaque(Expr *object) const {
    VarDecl *own = variable("item", context.CharTy);
    return {object, own, {OMPClauseMappableExprCommon::MappableComponent(object, own, false)}};
  }

  ListItem hint(MapHint kind, Expr *value, Expr *size) const {
    const QualType bytes = context.getPointerType(context.CharTy);
    Expr *address =
        CStyleCastExpr::Create(context, bytes, VK_PRValue, CK_IntegralToPointer,
                               compute(number(hint_address(kind)), BO_Add, value), nullptr, {},
                               context.getTrivialTypeSourceInfo(bytes, place), place, place);
    return opaque(new (context)
                      ArraySectionExpr(address, nullptr, size, nullptr, context.ArraySectionTy,
                                       VK_LValue, OK_Ordinary, place, {}, place));
  }

  /// A clause like `model` with only this item. Items of different variables keep their order.
  template <class Motion> OMPClause *clause_like(const Motion &model, const ListItem &item) const {
    return Motion::Create(context, {place, place, place}, item.expression, item.variable,
                          item.components, item.mapper, nullptr, model.getMotionModifiers(),
                          model.getMotionModifiersLoc(), {}, {});
  }

  OMPClause *map_clause(const ListItem &item) const {
    const SmallVector<OpenMPMapModifierKind> modifiers(NumberOfOMPMapClauseModifiers,
                                                       OMPC_MAP_MODIFIER_unknown);
    const SmallVector<SourceLocation> places(NumberOfOMPMapClauseModifiers);
    return OMPMapClause::Create(context, {place, place, place}, item.expression, item.variable,
                                item.components, item.mapper, nullptr, modifiers, places, {}, {},
                                OMPC_MAP_alloc, false, place);
  }
};

/// The array or the pointer that a section is taken from.
inline QualType base_type_of(const ArraySectionExpr &section) {
  return ArraySectionExpr::getBaseOriginalType(section.getBase()->IgnoreParenImpCasts());
}

inline QualType element_type_of(const ASTContext &context, const ArraySectionExpr &section) {
  const QualType base = base_type_of(section);
  return base->isPointerType() ? base->getPointeeType()
                               : context.getAsArrayType(base)->getElementType();
}

} // namespace davit::cc
