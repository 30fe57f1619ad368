// Sizes the private copy for a reduction over a whole array such as `int a[n][2]`. Clang counts its
// rows, and then allocates and combines that many elements. So the copy's elements become rows.
#pragma once

#include "tools/cc/plugin/ast/directives.h"

namespace davit::cc {

template <class Clause>
void size_copies_in_rows(ASTContext &context, OMPExecutableDirective &directive) {
  for (Clause *clause : clauses_of<Clause>(directive))
    for (auto [item, copy] : llvm::zip(clause->varlist(), clause->privates())) {
      const VariableArrayType *flat = context.getAsVariableArrayType(copy->getType());
      if (!flat || !variable_in(item))
        continue;
      QualType row = item->getType();
      while (const VariableArrayType *rows = context.getAsVariableArrayType(row))
        row = rows->getElementType();
      if (!row->isConstantArrayType())
        continue;
      const QualType type =
          context.getVariableArrayType(row, flat->getSizeExpr(), ArraySizeModifier::Normal, 0);
      copy->setType(type);
      variable_in(copy)->setType(type);
    }
}

inline void size_array_reductions(const Builder &build, OMPExecutableDirective &directive) {
  size_copies_in_rows<OMPReductionClause>(build.context, directive);
  size_copies_in_rows<OMPTaskReductionClause>(build.context, directive);
  size_copies_in_rows<OMPInReductionClause>(build.context, directive);
}

} // namespace davit::cc
