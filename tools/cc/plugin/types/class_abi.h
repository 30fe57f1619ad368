// The Itanium ABI's symbols, tables and type information for classes.
#pragma once

#include "common/abi/cxx_abi.h"
#include "tools/cc/plugin/types/reached_code.h"

#include <clang/AST/Mangle.h>
#include <clang/AST/RecordLayout.h>
#include <clang/AST/VTTBuilder.h>
#include <clang/AST/VTableBuilder.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace davit::cc {

class ClassAbi {
public:
  explicit ClassAbi(ASTContext &context)
      : context(context), tables(*cast<ItaniumVTableContext>(context.getVTableContext())),
        mangler_(ItaniumMangleContext::create(context, context.getDiagnostics())) {}

  ASTContext &context;
  ItaniumVTableContext &tables;

  std::string type_symbol(QualType type) const {
    return symbol([&](raw_ostream &out) { mangler_->mangleCXXRTTI(type, out); });
  }

  std::string table_symbol(const CXXRecordDecl &record) const {
    return symbol([&](raw_ostream &out) { mangler_->mangleCXXVTable(&record, out); });
  }

  /// Of the table that a base has while an object is being constructed.
  std::string table_symbol(const CXXRecordDecl &record, const VTTVTable &base) const {
    return symbol([&](raw_ostream &out) {
      mangler_->mangleCXXCtorVTable(&record, base.getBaseOffset().getQuantity(), base.getBase(),
                                    out);
    });
  }

private:
  static std::string symbol(llvm::function_ref<void(raw_ostream &)> write) {
    std::string name;
    llvm::raw_string_ostream out(name);
    write(out);
    return name;
  }

  std::unique_ptr<ItaniumMangleContext> mangler_;
};

/// Lays out a TypeInformation and its BaseClass records, unless the module has them.
inline llvm::Constant *define_type_information(llvm::Module &module, const ClassAbi &abi,
                                               QualType type) {
  constexpr uint32_t kBasesMayRepeat = 3;
  const std::string symbol = abi.type_symbol(type);
  const CXXRecordDecl *record = type->isRecordType() ? class_of(type) : nullptr;
  const bool has_library = !compiles_for_gpu(abi.context);
  llvm::IRBuilder<> make(module.getContext());
  llvm::GlobalVariable *declared = module.getNamedGlobal(symbol);
  if ((declared && !declared->isDeclarationForLinker()) ||
      (has_library && record && record->isInStdNamespace()))
    return declared ? declared : module.getOrInsertGlobal(symbol, make.getPtrTy());

  const auto flat = [&](llvm::Constant *address) {
    return llvm::ConstantExpr::getPointerCast(address, make.getPtrTy());
  };
  const auto add_constant = [&](llvm::Constant *value, const Twine &name) {
    return new llvm::GlobalVariable(module, value->getType(), true,
                                    isExternallyVisible(type->getLinkage())
                                        ? llvm::GlobalValue::LinkOnceODRLinkage
                                        : llvm::GlobalValue::InternalLinkage,
                                    value, name);
  };
  const StringRef name = StringRef(symbol).substr(strlen("_ZTI"));
  SmallVector<llvm::Constant *> words{
      has_library ? llvm::ConstantExpr::getGetElementPtr(
                        make.getPtrTy(),
                        module.getOrInsertGlobal("_ZTVN10__cxxabiv121__vmi_class_type_infoE",
                                                 make.getPtrTy()),
                        make.getInt64(2))
                  : llvm::Constant::getNullValue(make.getPtrTy()),
      flat(add_constant(llvm::ConstantDataArray::getString(module.getContext(), name),
                        "_ZTS" + name)),
      make.getInt32(kBasesMayRepeat), make.getInt32(record ? record->getNumBases() : 0)};
  if (record)
    for (const CXXBaseSpecifier &base : record->bases()) {
      const CXXRecordDecl *inherited = class_of(base.getType());
      const CharUnits offset =
          base.isVirtual() ? abi.tables.getVirtualBaseOffsetOffset(record, inherited)
                           : abi.context.getASTRecordLayout(record).getBaseClassOffset(inherited);
      words.push_back(
          flat(define_type_information(module, abi, abi.context.getCanonicalTagType(inherited))));
      words.push_back(
          make.getInt64(offset.getQuantity() << BaseClass::kFlagBits |
                        (base.isVirtual() ? BaseClass::kVirtual : 0) |
                        (base.getAccessSpecifier() == AS_public ? BaseClass::kPublic : 0)));
    }
  llvm::GlobalVariable *defined = add_constant(llvm::ConstantStruct::getAnon(words), symbol);
  defined->setAlignment(llvm::Align(alignof(TypeInformation)));
  if (declared) {
    defined->takeName(declared);
    declared->replaceAllUsesWith(llvm::ConstantExpr::getPointerCast(defined, declared->getType()));
    declared->eraseFromParent();
  }
  return defined;
}

} // namespace davit::cc
