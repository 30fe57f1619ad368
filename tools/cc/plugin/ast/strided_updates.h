// Describes each section of a `target update` that may have gaps, in place of Clang.
//
// Clang drops a stride that is not a constant, and an inner length that is not. It loses subscripts
// and member offsets, rounds a default length down, confuses the items of one list, skips mappers,
// and leaves its description on a stack that a `nowait` update outlives.
#pragma once

#include "tools/cc/plugin/ast/list_items.h"

namespace davit::cc {

/// The sections that an item ends in, outermost first. None if it cannot have gaps.
inline SmallVector<ArraySectionExpr *> dimensions_of(Expr *item) {
  SmallVector<ArraySectionExpr *> sections;
  while (auto *section = dyn_cast<ArraySectionExpr>(item->IgnoreParenImpCasts())) {
    sections.insert(sections.begin(), section);
    if (base_type_of(*section)->isPointerType())
      break;
    item = section->getBase();
  }
  if (sections.size() == 1 && !sections.front()->getStride())
    return {};
  return sections;
}

inline Expr *count_of(const ListItemBuilder &build, ArraySectionExpr &section) {
  if (section.getLength() || section.getColonLocFirst().isInvalid())
    return build.number(section.getLength(), 1);
  Expr *extent = build.compute(build.size_of(base_type_of(section)), BO_Div,
                               build.size_of(element_type_of(build.context, section)));
  Expr *rest = build.compute(extent, BO_Sub, build.number(section.getLowerBound(), 0));
  Expr *stride = build.number(section.getStride(), 1);
  Expr *rounded = build.compute(build.compute(rest, BO_Add, stride), BO_Sub, build.number(1));
  return build.compute(rounded, BO_Div, stride);
}

template <class Motion> SmallVector<ListItem> items_of(Motion &clause) {
  SmallVector<ListItem> items;
  for (auto [expression, mapper] : llvm::zip(clause.varlist(), clause.mapperlists()))
    for (const auto &[variable, components, unused] : clause.component_lists())
      if (components.front().getAssociatedExpression()->IgnoreParenCasts() ==
          expression->IgnoreParenCasts())
        items.push_back({expression,
                         const_cast<ValueDecl *>(variable),
                         {components.begin(), components.end()},
                         mapper});
  return items;
}

/// Adds what stands for `clause` to `clauses`, if it is a `Motion` with a section that has gaps.
template <class Motion>
bool describe_sections(const ListItemBuilder &build, OMPClause *clause,
                       SmallVectorImpl<OMPClause *> &clauses) {
  auto *motion = dyn_cast<Motion>(clause);
  const auto has_gaps = [](Expr *item) { return !dimensions_of(item).empty(); };
  if (!motion || llvm::none_of(motion->varlist(), has_gaps))
    return false;
  const auto add = [&](const ListItem &item) {
    clauses.push_back(build.clause_like(*motion, item));
  };
  for (const ListItem &item : items_of(*motion)) {
    const SmallVector<ArraySectionExpr *> sections = dimensions_of(item.expression);
    if (sections.empty()) {
      add(item);
      continue;
    }
    ListItem first = build.opaque(build.first_byte_of(sections.back()));
    first.mapper = item.mapper;
    add(first);
    Expr *element_bytes = nullptr;
    for (ArraySectionExpr *section : sections) {
      element_bytes = build.size_of(element_type_of(build.context, *section));
      add(build.hint(MapHint::Dimension, count_of(build, *section),
                     build.compute(build.number(section->getStride(), 1), BO_Mul, element_bytes)));
    }
    add(build.hint(MapHint::Dimension, element_bytes, build.number(1)));
  }
  return true;
}

inline void describe_strided_updates(const ListItemBuilder &build,
                                     OMPExecutableDirective &directive) {
  if (!isa<OMPTargetUpdateDirective>(directive))
    return;
  SmallVector<OMPClause *> clauses;
  for (OMPClause *clause : directive.clauses())
    if (!describe_sections<OMPToClause>(build, clause, clauses) &&
        !describe_sections<OMPFromClause>(build, clause, clauses))
      clauses.push_back(clause);
  DirectiveAccess::set_clauses(build.context, directive, clauses);
}

} // namespace davit::cc
