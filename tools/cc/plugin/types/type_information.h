// Run-time type information for GPUs, where Clang puts null in the place of each std::type_info.
//
//   typeid(T)              =>   a variable that is defined here, in the IR
//   dynamic_cast<T *>(p)   =>   __davit_dynamic_cast(p, &typeid(P), &typeid(T))
//
// Each virtual table also gets its class's, which `typeid(*p)` reads.
#pragma once

#include "tools/cc/plugin/types/class_abi.h"

namespace davit::cc {

class TypeInformationRepairs {
public:
  explicit TypeInformationRepairs(const ClassAbi &abi) : abi_(abi), context_(abi.context) {}

  /// Changes nodes where they are, since not every parent lets a child be replaced.
  void repair(Stmt &statement) {
    if (auto *query = dyn_cast<CXXTypeidExpr>(&statement))
      repair_typeid(*query);
    else if (auto *conversion = dyn_cast<CXXDynamicCastExpr>(&statement))
      repair_cast(*conversion);
    else if (auto *declarations = dyn_cast<DeclStmt>(&statement))
      for (Decl *declaration : declarations->decls())
        if (auto *variable = dyn_cast<VarDecl>(declaration))
          repair_constant(*variable);
  }

  /// Clang may have evaluated an initialiser such as `&typeid(int)` already.
  void repair_constant(VarDecl &variable) {
    EvaluatedStmt *evaluated = variable.getEvaluatedStmt();
    if (!evaluated || !evaluated->WasEvaluated || !holds_type(evaluated->Evaluated))
      return;
    evaluated->WasEvaluated = false;
    walk(variable.getInit(), [&](Stmt &part) { return repair(part), true; });
  }

  void define_all(llvm::Module &module, ArrayRef<CXXRecordDecl *> dynamic_classes) {
    for (const auto &[symbol, type] : named_)
      if (module.getNamedGlobal(symbol))
        define_type_information(module, abi_, type);
    for (CXXRecordDecl *record : dynamic_classes) {
      const std::string symbol = abi_.table_symbol(*record);
      if (!module.getNamedGlobal(symbol))
        continue;
      fill_table(module, symbol, abi_.tables.getVTableLayout(record));
      const VTTBuilder construction(context_, record, true);
      for (const VTTVTable &base : construction.getVTTVTables())
        if (base.getBase() != record)
          fill_table(module, abi_.table_symbol(*record, base),
                     *abi_.tables.createConstructionVTableLayout(
                         base.getBase(), base.getBaseOffset(), base.isVirtual(), record));
    }
  }

private:
  static bool holds_type(const APValue &value) {
    const auto any = [](unsigned count, auto part) {
      return llvm::any_of(llvm::seq(count), [&](unsigned i) { return holds_type(part(i)); });
    };
    if (value.isStruct())
      return any(value.getStructNumFields(),
                 [&](unsigned i) -> const APValue & { return value.getStructField(i); });
    if (value.isArray())
      return any(value.getArrayInitializedElts(),
                 [&](unsigned i) -> const APValue & { return value.getArrayInitializedElt(i); });
    return value.isLValue() && value.getLValueBase().is<TypeInfoLValue>();
  }

  VarDecl *variable_for(QualType described, QualType type, SourceLocation place) {
    described = context_.getCanonicalType(described).getUnqualifiedType();
    const std::string symbol = abi_.type_symbol(described);
    named_[symbol] = described;
    VarDecl *&variable = variables_[{described, context_.getCanonicalType(type)}];
    if (!variable) {
      variable = VarDecl::Create(context_, context_.getTranslationUnitDecl(), place, place,
                                 &context_.Idents.get(symbol), type, nullptr, SC_Extern);
      variable->addAttr(AsmLabelAttr::CreateImplicit(context_, symbol));
    }
    return variable;
  }

  void repair_typeid(CXXTypeidExpr &query) {
    if (query.isInstantiationDependent() ||
        (query.isPotentiallyEvaluated() && !query.isMostDerived(context_)))
      return;
    const SourceRange range = query.getSourceRange();
    VarDecl *variable = variable_for(query.isTypeOperand() ? query.getTypeOperand(context_)
                                                           : query.getExprOperand()->getType(),
                                     query.getType(), range.getBegin());
    static_assert(sizeof(ParenExpr) <= sizeof(CXXTypeidExpr));
    new (static_cast<void *>(&query))
        ParenExpr(range.getBegin(), range.getEnd(), Builder(*variable).local(variable));
  }

  void repair_cast(CXXDynamicCastExpr &conversion) {
    const QualType result = conversion.getType();
    if (conversion.getCastKind() != CK_Dynamic || result->isVoidPointerType())
      return;
    const auto variable = [&](QualType type) {
      return variable_for(type->isPointerType() ? type->getPointeeType() : type,
                          context_.CharTy.withConst(), conversion.getBeginLoc());
    };
    Expr *object = conversion.getSubExpr();
    VarDecl *from = variable(object->getType());
    const Builder build(*from);
    Expr *types[] = {build.address_of(build.local(from)),
                     build.address_of(build.local(variable(result)))};
    conversion.setCastKind(CK_NoOp);
    conversion.setSubExpr(
        result->isPointerType()
            ? build.call("__davit_dynamic_cast", result, {object, types[0], types[1]})
            : build.pointee_of(build.call("__davit_dynamic_cast_reference",
                                          context_.getPointerType(result),
                                          {build.address_of(object), types[0], types[1]})));
  }

  /// A table has an array of slots for each base that needs its own.
  void fill_table(llvm::Module &module, StringRef symbol, const VTableLayout &layout) {
    llvm::GlobalVariable *table = module.getNamedGlobal(symbol);
    if (!table || !table->hasInitializer())
      return;
    SmallVector<llvm::Constant *> arrays;
    for (unsigned i = 0; i < layout.getNumVTables(); ++i) {
      const llvm::Constant *array = table->getInitializer()->getAggregateElement(i);
      SmallVector<llvm::Constant *> slots;
      for (const VTableComponent &component :
           layout.vtable_components().slice(layout.getVTableOffset(i), layout.getVTableSize(i))) {
        llvm::Constant *slot = array->getAggregateElement(slots.size());
        slots.push_back(
            component.isRTTIKind()
                ? llvm::ConstantExpr::getPointerCast(
                      define_type_information(
                          module, abi_, context_.getCanonicalTagType(component.getRTTIDecl())),
                      slot->getType())
                : slot);
      }
      arrays.push_back(llvm::ConstantArray::get(cast<llvm::ArrayType>(array->getType()), slots));
    }
    table->setInitializer(
        llvm::ConstantStruct::get(cast<llvm::StructType>(table->getValueType()), arrays));
  }

  const ClassAbi &abi_;
  ASTContext &context_;
  std::map<std::string, QualType> named_;
  llvm::DenseMap<std::pair<QualType, QualType>, VarDecl *> variables_;
};

} // namespace davit::cc
