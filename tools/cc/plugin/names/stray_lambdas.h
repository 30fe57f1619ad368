// Clang names a kernel after the function around it, and a device looks for regions only in the
// bodies of functions. But a lambda may also initialise a global variable, a member or a parameter.
#pragma once

#include "tools/cc/plugin/names/lambda_numbers.h"

#include <clang/AST/ASTLambda.h>
#include <llvm/ADT/MapVector.h>

namespace davit::cc {

class StrayLambdas {
public:
  /// The function that the regions of a lambda's call operator are named after. One is made up if
  /// there is none.
  const FunctionDecl &function_around(FunctionDecl &call, const HostNames &names) {
    if (const auto *outer = dyn_cast_or_null<FunctionDecl>(call.getNonClosureContext()))
      return *outer;
    CXXRecordDecl *outermost = nullptr;
    for (DeclContext *scope = &call; isLambdaCallOperator(scope) || isa<CapturedDecl>(scope);
         scope = scope->getParent())
      if (isLambdaCallOperator(scope))
        scope = outermost = cast<CXXMethodDecl>(scope)->getParent();
    FunctionDecl *&home = homes_[outermost];
    if (!home)
      home = make_function(*outermost, "lambda_" + names.identity_of(*outermost));
    return *home;
  }

  /// For the end of the file: Sema must still see the lambdas where they were written.
  void move_into_functions() const {
    for (const auto &[lambda, home] : homes_)
      lambda->setDeclContext(home);
  }

private:
  static FunctionDecl *make_function(CXXRecordDecl &lambda, StringRef name) {
    ASTContext &context = lambda.getASTContext();
    const SourceLocation place = lambda.getLocation();
    const DeclarationNameInfo named(&context.Idents.get(name), place);
    const QualType type = context.getFunctionType(context.VoidTy, {}, {});
    // A region takes the type of `this` from it.
    if (auto *owner = dyn_cast<CXXRecordDecl>(lambda.getDeclContext()))
      return CXXMethodDecl::Create(context, owner, place, named, type, nullptr, SC_None,
                                   /*UsesFPIntrin=*/false, /*isInline=*/true,
                                   ConstexprSpecKind::Unspecified, place);
    return FunctionDecl::Create(context, context.getTranslationUnitDecl(), place, place,
                                named.getName(), type, nullptr, SC_Static);
  }

  llvm::MapVector<CXXRecordDecl *, FunctionDecl *> homes_;
};

} // namespace davit::cc
