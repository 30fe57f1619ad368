// The code of one file that a device may run: its target regions, its `declare target` functions
// and variables, and all that they use.
#pragma once

#include "tools/cc/plugin/ast/directives.h"

#include <clang/Basic/OpenMPKinds.h>
#include <llvm/ADT/SetVector.h>

namespace davit::cc {

/// Where device code starts, and where data passes to it.
struct DeviceRoots {
  llvm::SetVector<OMPExecutableDirective *> directives;
  llvm::SetVector<ValueDecl *> declarations;
  SmallVector<OMPDeclareMapperDecl *> mappers;
};

/// The definition of the class of which `type` is an object or an array, if there is one.
inline CXXRecordDecl *class_of(QualType type) {
  CXXRecordDecl *record =
      type.isNull() ? nullptr : type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl();
  return record && !record->isDependentType() ? record->getDefinition() : nullptr;
}

class ReachedCode {
public:
  /// `prepare` sees each declaration before its definition is looked for, and `visit` each
  /// statement.
  ReachedCode(llvm::function_ref<void(Decl &)> prepare, llvm::function_ref<void(Stmt &)> visit)
      : prepare_(prepare), visit_(visit) {}

  /// The dynamic classes of which it makes or destroys objects.
  llvm::SetVector<CXXRecordDecl *> dynamic_classes;

  void add(const DeviceRoots &roots) {
    for (OMPExecutableDirective *directive : roots.directives)
      if (isOpenMPTargetExecutionDirective(directive->getDirectiveKind()))
        add_code(directive);
    for (ValueDecl *declaration : roots.declarations)
      add(declaration);
  }

  void add(Decl *declaration) {
    if (declaration && !declaration->isTemplated())
      declarations_.insert(declaration->getCanonicalDecl());
  }

  /// What a virtual table of the class lists.
  void add_virtual_functions(CXXRecordDecl &record) {
    if (!dynamic_classes.insert(&record))
      return;
    for (CXXMethodDecl *method : record.methods())
      if (method->isVirtual())
        add(method);
    for (const CXXBaseSpecifier &base : record.bases())
      if (CXXRecordDecl *inherited = class_of(base.getType()); inherited->isDynamicClass())
        add_virtual_functions(*inherited);
  }

  /// Follows all that has been added.
  void complete() {
    while (done_ < declarations_.size()) {
      Decl *declaration = declarations_[done_++];
      prepare_(*declaration);
      if (auto *function = dyn_cast<FunctionDecl>(declaration))
        follow(*function);
      else if (auto *variable = dyn_cast<VarDecl>(declaration))
        follow(*variable);
      else if (auto *reduction = dyn_cast<OMPDeclareReductionDecl>(declaration))
        for (Expr *code : {reduction->getCombiner(), reduction->getInitializer()})
          add_code(code);
    }
  }

private:
  void follow(VarDecl &variable) {
    add_destructor(variable.getType());
    add_code(const_cast<Expr *>(variable.getAnyInitializer()));
  }

  void follow(FunctionDecl &function) {
    FunctionDecl *definition = function.getDefinition();
    if (!definition)
      return;
    add_code(definition->getBody());
    if (!isa<CXXConstructorDecl, CXXDestructorDecl>(definition))
      return;
    CXXRecordDecl &record = *cast<CXXMethodDecl>(definition)->getParent();
    if (record.isDynamicClass())
      add_virtual_functions(record);
    if (auto *constructor = dyn_cast<CXXConstructorDecl>(definition)) {
      for (const CXXCtorInitializer *initialiser : constructor->inits())
        add_code(initialiser->getInit());
      return;
    }
    for (const CXXBaseSpecifier &base : record.bases())
      add_destructor(base.getType());
    for (const FieldDecl *field : record.fields())
      add_destructor(field->getType());
  }

  void add_destructor(QualType type) {
    if (const CXXRecordDecl *record = class_of(type); record && !record->hasTrivialDestructor())
      add(record->getDestructor());
  }

  void add_code(Stmt *code) {
    if (!code || !code_.insert(code).second)
      return;
    walk(code, [&](Stmt &statement) {
      visit_(statement);
      add_uses(statement);
      const auto *lambda = dyn_cast<LambdaExpr>(&statement);
      return !isa<UnaryExprOrTypeTraitExpr, CXXNoexceptExpr, CXXThrowExpr, CXXCatchStmt>(
                 statement) &&
             !(lambda && lambda->isGenericLambda());
    });
  }

  void add_uses(Stmt &statement) {
    if (auto *name = dyn_cast<DeclRefExpr>(&statement)) {
      const auto *variable = dyn_cast<VarDecl>(name->getDecl());
      if (!variable || variable->hasGlobalStorage())
        add(name->getDecl());
    } else if (auto *member = dyn_cast<MemberExpr>(&statement)) {
      add(member->getMemberDecl());
    } else if (auto *construction = dyn_cast<CXXConstructExpr>(&statement)) {
      add(construction->getConstructor());
    } else if (auto *inherited = dyn_cast<CXXInheritedCtorInitExpr>(&statement)) {
      add(inherited->getConstructor());
    } else if (auto *creation = dyn_cast<CXXNewExpr>(&statement)) {
      add(creation->getOperatorNew());
    } else if (auto *deletion = dyn_cast<CXXDeleteExpr>(&statement)) {
      add(deletion->getOperatorDelete());
      add_destructor(deletion->getDestroyedType());
    } else if (auto *temporary = dyn_cast<CXXBindTemporaryExpr>(&statement)) {
      add_destructor(temporary->getType());
    } else if (auto *declarations = dyn_cast<DeclStmt>(&statement)) {
      for (Decl *declaration : declarations->decls())
        if (auto *variable = dyn_cast<VarDecl>(declaration))
          add_destructor(variable->getType());
    } else {
      add_hidden_code(statement);
    }
  }

  /// The code that belongs to a node without being its child.
  void add_hidden_code(Stmt &statement) {
    if (auto *argument = dyn_cast<CXXDefaultArgExpr>(&statement))
      add_code(argument->getExpr());
    else if (auto *initialiser = dyn_cast<CXXDefaultInitExpr>(&statement))
      add_code(initialiser->getExpr());
    else if (auto *list = dyn_cast<InitListExpr>(&statement))
      add_code(list->getArrayFiller());
    else if (auto *value = dyn_cast<OpaqueValueExpr>(&statement))
      add_code(value->getSourceExpr());
    else if (auto *directive = dyn_cast<OMPExecutableDirective>(&statement))
      add_clauses(*directive);
  }

  void add_clauses(OMPExecutableDirective &directive) {
    const auto add_copies = [&](auto copies) {
      for (const Expr *copy : copies)
        add(copy ? variable_in(copy) : nullptr);
    };
    for (OMPClause *clause : directive.clauses()) {
      if (const auto *reduction = dyn_cast<OMPReductionClause>(clause)) {
        add_copies(reduction->privates());
        for (const Expr *combiner : reduction->reduction_ops())
          add_code(const_cast<Expr *>(combiner));
      } else if (const auto *first = dyn_cast<OMPFirstprivateClause>(clause)) {
        add_copies(first->private_copies());
      } else if (const auto *plain = dyn_cast<OMPPrivateClause>(clause)) {
        add_copies(plain->private_copies());
      } else if (const auto *last = dyn_cast<OMPLastprivateClause>(clause)) {
        add_copies(last->private_copies());
        for (const Expr *assignment : last->assignment_ops())
          add_code(const_cast<Expr *>(assignment));
      }
    }
  }

  llvm::function_ref<void(Decl &)> prepare_;
  llvm::function_ref<void(Stmt &)> visit_;
  llvm::SetVector<Decl *> declarations_;
  size_t done_ = 0;
  llvm::DenseSet<const Stmt *> code_;
};

} // namespace davit::cc
