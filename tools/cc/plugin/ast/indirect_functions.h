// Gives each static, inline or instantiated `declare target indirect` function an entry that works.
//
// Clang drops such a function from device code that does not name it, and then refuses the host's
// entry. It also names the entry after the function's plain name, file and line, which a template's
// instances share, and so do the copies in all files that include one header.
#pragma once

#include "tools/cc/plugin/ast/builder.h"

#include <clang/AST/Attr.h>
#include <clang/Basic/SourceManager.h>

namespace davit::cc {

/// The same text in a file's host and device compilations, and in no other file's.
inline std::string identity_of(const FunctionDecl &function) {
  ASTContext &context = function.getASTContext();
  const SourceManager &sources = context.getSourceManager();
  SmallString<128> file(
      sources.getPresumedLoc(sources.getLocForEndOfFile(sources.getMainFileID())).getFilename());
  sources.getFileManager().makeAbsolutePath(file);
  std::string identity;
  llvm::raw_string_ostream text(identity);
  text << file << ':' << sources.getPresumedLineNumber(function.getLocation()) << ':';
  function.getNameForDiagnostic(text, context.getPrintingPolicy(), true);
  for (const ParmVarDecl *parameter : function.parameters())
    text << ':' << parameter->getType();
  return identity;
}

/// Clang heeds only an `indirect` that has no argument.
inline void evaluate_indirect_clause(FunctionDecl &function) {
  ASTContext &context = function.getASTContext();
  for (FunctionDecl *declaration : function.redecls()) {
    if (!declaration->hasAttrs())
      continue;
    for (Attr *&attribute : declaration->getAttrs()) {
      const auto *target = dyn_cast<OMPDeclareTargetDeclAttr>(attribute);
      const Expr *argument = target ? target->getIndirectExpr() : nullptr;
      bool holds = false;
      if (argument && !argument->isValueDependent() &&
          argument->EvaluateAsBooleanCondition(holds, context) && holds)
        attribute = OMPDeclareTargetDeclAttr::CreateImplicit(
            context, target->getMapType(), target->getDevType(), nullptr, true, target->getLevel(),
            target->getRange());
    }
  }
}

inline void keep_indirect_function(FunctionDecl &function) {
  ASTContext &context = function.getASTContext();
  evaluate_indirect_clause(function);
  const auto target = OMPDeclareTargetDeclAttr::getActiveAttr(&function);
  if (!target || !(*target)->getIndirect() ||
      context.GetGVALinkageForFunction(&function) == GVA_StrongExternal)
    return;
  function.addAttr(UsedAttr::CreateImplicit(context));
  // For a file that does not exist, Clang puts a hash of its name into the entry's.
  SourceManager &sources = context.getSourceManager();
  const FileID file =
      sources.createFileID(llvm::MemoryBuffer::getMemBuffer("\n", identity_of(function)));
  function.getCanonicalDecl()->setInnerLocStart(sources.getLocForStartOfFile(file));
}

} // namespace davit::cc
