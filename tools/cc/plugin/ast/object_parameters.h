// For NVIDIA, Clang passes every object as a copy of its bytes, also one with a copy constructor or
// a destructor. What the callee moves out of it, the caller then destroys a second time.
// ir/object_parameters.cpp passes the marked ones by their address, as on other targets.
#pragma once

#include "tools/cc/plugin/ast/builder.h"
#include "tools/cc/plugin/parameter_marks.h"

#include <clang/Basic/TargetInfo.h>

namespace davit::cc {

inline void mark_object_parameters(FunctionDecl &function) {
  ASTContext &context = function.getASTContext();
  if (!context.getTargetInfo().getTriple().isNVPTX())
    return;
  for (ParmVarDecl *parameter : function.parameters())
    if (const RecordDecl *record = parameter->getType()->getAsRecordDecl();
        record && !record->canPassInRegisters())
      parameter->addAttr(AnnotateAttr::CreateImplicit(context, kInPlaceMark, nullptr, 0));
}

} // namespace davit::cc
