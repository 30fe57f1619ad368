// Makes the nodes that the repairs add. Nothing checks them, so each has its exact type.
#pragma once

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/DeclOpenMP.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/ExprOpenMP.h>
#include <clang/AST/StmtOpenMP.h>
#include <llvm/ADT/SmallVectorExtras.h>

namespace davit::cc {

using namespace clang;
using namespace llvm::omp;

/// Every node has the location of the directive or variable that is being repaired.
class Builder {
public:
  Builder(ASTContext &context, OMPExecutableDirective &directive)
      : context(context), place(directive.getBeginLoc()),
        scope_(directive.getInnermostCapturedStmt()->getCapturedDecl()) {}

  explicit Builder(VarDecl &variable)
      : context(variable.getASTContext()), place(variable.getLocation()),
        scope_(variable.getDeclContext()) {}

  ASTContext &context;
  const SourceLocation place;

  /// Reports what cannot be repaired.
  void refuse(SourceLocation where, StringRef why) const {
    DiagnosticsEngine &diagnostics = context.getDiagnostics();
    diagnostics.Report(where, diagnostics.getCustomDiagID(DiagnosticsEngine::Error, "%0")) << why;
  }

  Expr *integer(int64_t value, QualType type) const {
    const llvm::APInt bits(context.getIntWidth(context.IntTy), value, true);
    return converted(IntegerLiteral::Create(context, bits, context.IntTy, place), type);
  }

  /// An expression without effect.
  Expr *nothing() const { return integer(0, context.IntTy); }

  VarDecl *variable(StringRef name, QualType type, Expr *initialiser = nullptr) const {
    auto *result = VarDecl::Create(context, scope_, place, place, &context.Idents.get(name), type,
                                   context.getTrivialTypeSourceInfo(type, place), SC_None);
    result->setImplicit();
    result->setIsUsed();
    if (initialiser)
      result->setInit(initialiser);
    return result;
  }

  /// An object without a name, which lasts as long as the scope in which it is evaluated.
  Expr *temporary(Expr *value) const {
    const QualType type = value->getType();
    return new (context) CompoundLiteralExpr(place, context.getTrivialTypeSourceInfo(type), type,
                                             VK_LValue, value, false);
  }

  /// Declares a function of the runtime by its symbol.
  FunctionDecl *function(StringRef symbol, QualType result, ArrayRef<QualType> parameters) const {
    const QualType type = context.getFunctionType(result, parameters, {});
    auto *function = FunctionDecl::Create(context, context.getTranslationUnitDecl(), place, place,
                                          &context.Idents.get(symbol), type, nullptr, SC_Extern);
    SmallVector<ParmVarDecl *> declarations;
    for (const QualType parameter : parameters)
      declarations.push_back(ParmVarDecl::Create(context, function, place, place, nullptr,
                                                 parameter, nullptr, SC_None, nullptr));
    function->setParams(declarations);
    function->addAttr(AsmLabelAttr::CreateImplicit(context, symbol));
    function->addAttr(NoThrowAttr::CreateImplicit(context));
    return function;
  }

  Expr *call(StringRef symbol, QualType result, ArrayRef<Expr *> arguments) const {
    FunctionDecl *callee =
        function(symbol, result, llvm::map_to_vector(arguments, std::mem_fn(&Expr::getType)));
    Expr *name =
        DeclRefExpr::Create(context, {}, {}, callee, false, place, callee->getType(), VK_LValue);
    return CallExpr::Create(
        context,
        cast_to(context.getPointerType(callee->getType()), CK_FunctionToPointerDecay, name),
        arguments, result, VK_PRValue, place, {});
  }

  /// Names a local of the function that the code ends up in.
  Expr *local(VarDecl *variable) const { return reference(variable, false); }

  /// Names, inside a region, the region's own or captured version of any variable.
  Expr *in_region(VarDecl *variable) const { return reference(variable, true); }

  Expr *value_of(Expr *operand) const {
    return operand->isGLValue()
               ? cast_to(operand->getType().getUnqualifiedType(), CK_LValueToRValue, operand)
               : operand;
  }

  /// Between integer types.
  Expr *converted(Expr *operand, QualType type) const {
    return cast_to(type.getUnqualifiedType(),
                   type->isBooleanType() ? CK_IntegralToBoolean : CK_IntegralCast,
                   value_of(operand));
  }

  Expr *address_of(Expr *object) const {
    return unary(UO_AddrOf, object, context.getPointerType(object->getType()), VK_PRValue);
  }

  Expr *pointee_of(Expr *pointer) const {
    return unary(UO_Deref, value_of(pointer), pointer->getType()->getPointeeType(), VK_LValue);
  }

  Expr *assign(Expr *object, Expr *value) const {
    return binary(BO_Assign, object, value_of(value), object->getType(),
                  context.getLangOpts().CPlusPlus ? VK_LValue : VK_PRValue);
  }

  /// Compares two integers as values of `type`.
  Expr *compare(BinaryOperatorKind kind, Expr *left, Expr *right, QualType type) const {
    return binary(kind, converted(left, type), converted(right, type),
                  context.getLogicalOperationType());
  }

  /// Computes with two integers as values of `type`.
  Expr *compute(BinaryOperatorKind kind, Expr *left, Expr *right, QualType type) const {
    return binary(kind, converted(left, type), converted(right, type), type.getUnqualifiedType());
  }

  Expr *both(Expr *left, Expr *right) const {
    return binary(BO_LAnd, left, right, context.getLogicalOperationType());
  }

  Expr *comma(Expr *first, Expr *result) const {
    return binary(BO_Comma, first, result, result->getType(), result->getValueKind());
  }

  Expr *choice(Expr *condition, Expr *yes, Expr *no) const {
    return new (context) ConditionalOperator(condition, place, yes, place, no, yes->getType(),
                                             VK_PRValue, OK_Ordinary);
  }

  DeclStmt *declare(MutableArrayRef<Decl *> variables) const {
    return new (context)
        DeclStmt(DeclGroupRef::Create(context, variables.data(), variables.size()), place, place);
  }

  CompoundStmt *block(ArrayRef<Stmt *> statements) const {
    return CompoundStmt::Create(context, statements, {}, place, place);
  }

  Stmt *when(Expr *condition, Stmt *then) const {
    return IfStmt::Create(context, place, IfStatementKind::Ordinary, nullptr, nullptr,
                          value_of(condition), place, place, then);
  }

  Stmt *repeat_while(Expr *condition, Stmt *body) const {
    return WhileStmt::Create(context, nullptr, condition, body, place, place, place);
  }

  /// The region of a directive whose code stays in the enclosing function.
  CapturedStmt *inline_region(Stmt *body) const {
    RecordDecl *captures = context.buildImplicitRecord("captures");
    captures->startDefinition();
    captures->completeDefinition();
    CapturedDecl *region = CapturedDecl::Create(context, scope_, 1);
    region->setContextParam(0, ImplicitParamDecl::Create(context, region, place, nullptr,
                                                         context.VoidPtrTy,
                                                         ImplicitParamKind::CapturedContext));
    region->setBody(body);
    return CapturedStmt::Create(context, body, CR_OpenMP, {}, {}, region, captures);
  }

  /// `if(simd: 0)`, which takes back a loop's promise that its iterations may be interleaved.
  OMPClause *no_simd(Stmt *declarations = nullptr) const {
    return new (context) OMPIfClause(OMPD_simd, integer(0, context.BoolTy), declarations,
                                     OMPD_unknown, place, place, place, place, place);
  }

protected:
  Expr *reference(VarDecl *variable, bool captured) const {
    return DeclRefExpr::Create(context, {}, {}, variable, captured, place,
                               variable->getType().getNonReferenceType(), VK_LValue);
  }

  Expr *cast_to(QualType type, CastKind kind, Expr *operand) const {
    return ImplicitCastExpr::Create(context, type, kind, operand, nullptr, VK_PRValue, {});
  }

  Expr *unary(UnaryOperatorKind kind, Expr *operand, QualType type, ExprValueKind category) const {
    return UnaryOperator::Create(context, operand, kind, type, category, OK_Ordinary, place, false,
                                 {});
  }

  Expr *binary(BinaryOperatorKind kind, Expr *left, Expr *right, QualType type,
               ExprValueKind category = VK_PRValue) const {
    return BinaryOperator::Create(context, left, right, kind, type, category, OK_Ordinary, place,
                                  {});
  }

private:
  DeclContext *scope_;
};

} // namespace davit::cc
