// The types whose objects pass between the host and a device.
#pragma once

#include "tools/cc/plugin/types/reached_code.h"

namespace davit::cc {

class SharedTypes {
public:
  /// Those whose bytes both sides may read.
  llvm::SetVector<RecordDecl *> records;
  /// The variables that regions capture.
  llvm::SetVector<const VarDecl *> variables;
  /// The dynamic classes of which the host copies complete objects to a device.
  llvm::SetVector<CXXRecordDecl *> copied_classes;

  void add(const DeviceRoots &roots) {
    for (OMPExecutableDirective *directive : roots.directives) {
      add_clauses(directive->clauses());
      if (isOpenMPTargetExecutionDirective(directive->getDirectiveKind()))
        add_captures(*directive->getCapturedStmt(OMPD_target));
    }
    for (OMPDeclareMapperDecl *mapper : roots.mappers)
      add_clauses(mapper->clauselists());
    for (const ValueDecl *declaration : roots.declarations)
      if (isa<VarDecl>(declaration))
        add(declaration->getType());
  }

  /// What another file's device code may hand to this one's.
  void add_interfaces(const DeviceRoots &roots) {
    for (ValueDecl *declaration : roots.declarations) {
      auto *function = dyn_cast<FunctionDecl>(declaration);
      if (!function || function->isInlined() || !function->isExternallyVisible())
        continue;
      add(function->getReturnType());
      for (const ParmVarDecl *parameter : function->parameters())
        add(parameter->getType());
      if (auto *method = dyn_cast<CXXMethodDecl>(function))
        add(*method->getParent());
    }
  }

  /// A pointer shares its type only where device code follows it.
  void note_device_code(Stmt &statement) {
    if (const auto *member = dyn_cast<MemberExpr>(&statement))
      if (auto *field = dyn_cast<FieldDecl>(member->getMemberDecl()))
        used_fields_.insert(field);
    if (const auto *conversion = dyn_cast<ExplicitCastExpr>(&statement))
      if (const QualType from = conversion->getSubExpr()->getType()->getPointeeType();
          !from.isNull() && (from->isVoidType() || from->isCharType() || from->isStdByteType()))
        add(conversion->getType());
  }

  /// The standard library's classes have their virtual functions in its shared library.
  void note_host_object(CXXRecordDecl &record) {
    if (record.isDynamicClass() && !record.isAbstract() && !record.isInStdNamespace())
      copied_classes.insert(&record);
  }

  /// Adds the types within those that have been added.
  void complete() {
    for (size_t i = 0; i < records.size(); ++i) {
      const auto *record = dyn_cast<CXXRecordDecl>(records[i]);
      for (FieldDecl *field : records[i]->fields())
        if (!field->getType()->getBaseElementTypeUnsafe()->isPointerOrReferenceType() ||
            used_fields_.contains(field) || (record && record->isLambda()))
          add(field->getType());
      if (record)
        for (const CXXBaseSpecifier &base : record->bases())
          add(base.getType());
    }
  }

private:
  void add(RecordDecl &record) {
    if (RecordDecl *definition = record.getDefinition();
        definition && !definition->isDependentType() && !definition->isInvalidDecl())
      records.insert(definition);
  }

  void add(QualType type) {
    const Type *object = type.getAtomicUnqualifiedType().getTypePtr();
    if (object->isArrayType())
      add(object->getAsArrayTypeUnsafe()->getElementType());
    else if (object->isPointerOrReferenceType())
      add(object->getPointeeType());
    else if (RecordDecl *record = object->getAsRecordDecl())
      add(*record);
  }

  void add_captures(const CapturedStmt &region) {
    for (const CapturedStmt::Capture &capture : region.captures())
      if (capture.capturesVariable() || capture.capturesVariableByCopy())
        variables.insert(capture.getCapturedVar());
    for (const FieldDecl *field : region.getCapturedRecordDecl()->fields())
      add(field->getType());
  }

  template <class Clauses> void add_clauses(const Clauses &clauses) {
    for (OMPClause *clause : clauses)
      if (isa<OMPMapClause, OMPToClause, OMPFromClause, OMPFirstprivateClause>(clause))
        for (Stmt *item : clause->children()) {
          const QualType type = type_of_item(*cast<Expr>(item));
          add(type);
          add_copied(type, true);
        }
  }

  /// For an array section, that of an element.
  static QualType type_of_item(const Expr &item) {
    const Expr *whole = item.IgnoreParenImpCasts();
    if (const auto *shaping = dyn_cast<OMPArrayShapingExpr>(whole))
      return shaping->getBase()->getType()->getPointeeType();
    return isa<ArraySectionExpr>(whole) ? ArraySectionExpr::getBaseOriginalType(whole)
                                        : whole->getType();
  }

  void add_copied(QualType type, bool is_complete) {
    CXXRecordDecl *record = class_of(type);
    if (!record || !copied_.insert({record, is_complete}).second)
      return;
    if (is_complete)
      note_host_object(*record);
    for (const CXXBaseSpecifier &base : record->bases())
      add_copied(base.getType(), false);
    for (const FieldDecl *field : record->fields())
      add_copied(field->getType(), true);
  }

  llvm::DenseSet<const FieldDecl *> used_fields_;
  llvm::DenseSet<std::pair<const CXXRecordDecl *, unsigned>> copied_;
};

} // namespace davit::cc
