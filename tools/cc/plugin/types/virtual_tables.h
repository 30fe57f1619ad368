// Lets a device use the virtual functions of an object that the host made and copied to it.
//
// Such an object points into the host's table. Both sides list the places to which it may point,
// and davit-link translates each pointer that the device loads. Clang's own list misses array
// sections and members, and its code translates nothing.
#pragma once

#include "tools/cc/plugin/types/layouts.h"
#include "tools/cc/plugin/types/unnamed_types.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Frontend/Offloading/Utility.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/xxhash.h>

namespace davit::cc {

/// Calls `use` with a name and an address for each place in the table to which an object points.
inline void for_each_address_point(const ClassAbi &abi, const CXXRecordDecl &record,
                                   llvm::GlobalVariable &table,
                                   llvm::function_ref<void(StringRef, llvm::Constant *)> use) {
  const llvm::Module &module = *table.getParent();
  std::string stem = kVirtualTablePrefix + table.getName().str();
  if (!record.isExternallyVisible()) {
    const SourceManager &sources = abi.context.getSourceManager();
    SmallString<128> file(
        sources.getPresumedLoc(sources.getLocForEndOfFile(sources.getMainFileID())).getFilename());
    sources.getFileManager().makeAbsolutePath(file);
    file += has_unstable_number(stem) ? key_of(record) : stem;
    stem = kVirtualTablePrefix + llvm::utohexstr(llvm::xxh3_64bits(file));
  }
  const VTableLayout &layout = abi.tables.getVTableLayout(&record);
  for (const auto [index, point] : llvm::enumerate(layout.getAddressPointIndices())) {
    const uint64_t offset = (layout.getVTableOffset(index) + point) * sizeof(uint64_t);
    use(stem + "_" + std::to_string(index),
        llvm::ConstantExpr::getGetElementPtr(
            llvm::Type::getInt8Ty(module.getContext()), &table,
            llvm::ConstantInt::get(llvm::Type::getInt64Ty(module.getContext()), offset)));
  }
}

inline void list_table_on_host(llvm::Module &module, const ClassAbi &abi,
                               const CXXRecordDecl &record) {
  constexpr uint32_t kIndirect = 0x8;
  const std::string symbol = abi.table_symbol(record);
  llvm::GlobalVariable *table = module.getNamedGlobal(symbol);
  if (!table && !record.isExternallyVisible())
    return;
  // If no file has the table, no object points to it.
  if (!table)
    table = new llvm::GlobalVariable(module, llvm::Type::getInt8Ty(module.getContext()), true,
                                     llvm::GlobalValue::ExternalWeakLinkage, nullptr, symbol);
  for_each_address_point(abi, record, *table, [&](StringRef name, llvm::Constant *address) {
    llvm::offloading::emitOffloadingEntry(module, llvm::object::OFK_OpenMP, address, name,
                                          sizeof(uint64_t), kIndirect, 0);
  });
}

inline void list_table_on_device(llvm::Module &module, const ClassAbi &abi,
                                 const CXXRecordDecl &record) {
  if (llvm::GlobalVariable *table = module.getNamedGlobal(abi.table_symbol(record)))
    for_each_address_point(abi, record, *table, [&](StringRef name, llvm::Constant *address) {
      // The host device has a list that deviceRTL/targets/host_tables.c reads.
      const bool is_gpu = compiles_for_gpu(abi.context);
      llvm::Constant *value =
          is_gpu ? address
                 : llvm::ConstantStruct::getAnon(
                       {llvm::Constant::getNullValue(address->getType()), address});
      auto *variable = new llvm::GlobalVariable(module, value->getType(), is_gpu,
                                                llvm::GlobalValue::WeakODRLinkage, value, name);
      if (!is_gpu)
        variable->setSection("davit_vtables");
    });
}

/// A class's tables belong to the file that defines its first virtual function, but each file that
/// maps an object defines them too. On a device, so does each that makes one.
inline void let_tables_repeat(llvm::Module &module, const ClassAbi &abi,
                              const CXXRecordDecl &record) {
  const std::string symbol = abi.table_symbol(record);
  const std::string name = symbol.substr(strlen("_ZTV"));
  const bool is_device = abi.context.getLangOpts().OpenMPIsTargetDevice;
  const auto weaken = [&](llvm::GlobalVariable *table) {
    if (table && table->hasInitializer() &&
        (table->hasExternalLinkage() || (is_device && table->hasAvailableExternallyLinkage())))
      table->setLinkage(llvm::GlobalValue::WeakODRLinkage);
  };
  if (!module.getNamedGlobal(symbol))
    return;
  for (const char *prefix : {"_ZTV", "_ZTT", "_ZTI", "_ZTS"})
    weaken(module.getNamedGlobal(prefix + name));
  const VTTBuilder construction(abi.context, &record, true);
  for (const VTTVTable &base : construction.getVTTVTables())
    if (base.getBase() != &record)
      weaken(module.getNamedGlobal(abi.table_symbol(record, base)));
}

/// The host device's image is linked by ld, which wants all that a table lists. The file that has
/// the rest of the class may have no device code.
inline void complete_table_for_ld(llvm::Module &module, const ClassAbi &abi,
                                  const CXXRecordDecl &record) {
  const llvm::GlobalVariable *table = module.getNamedGlobal(abi.table_symbol(record));
  if (!table || !table->hasInitializer())
    return;
  for (const llvm::Value *array : table->getInitializer()->operands())
    for (llvm::Value *slot : cast<llvm::Constant>(array)->operands())
      if (auto *function = dyn_cast<llvm::Function>(slot);
          function && function->isDeclarationForLinker() &&
          llvm::all_of(function->users(), llvm::IsaPred<llvm::Constant>)) {
        function->deleteBody();
        function->setLinkage(llvm::GlobalValue::ExternalWeakLinkage);
      }
  if (const QualType type = abi.context.getCanonicalTagType(&record);
      module.getNamedGlobal(abi.type_symbol(type)))
    define_type_information(module, abi, type);
}

/// Clang gives each such load the same name.
inline bool loads_virtual_pointer(const llvm::Instruction &instruction) {
  return isa<llvm::LoadInst>(instruction) && instruction.getName().rtrim("0123456789") == "vtable";
}

/// What davit-link does for the other devices.
inline void translate_pointers_on_host_device(llvm::Module &module) {
  for (llvm::Function &function : module)
    for (llvm::Instruction &load : llvm::instructions(function)) {
      if (!loads_virtual_pointer(load))
        continue;
      llvm::CallInst *own =
          llvm::IRBuilder<>(load.getNextNode())
              .CreateCall(module.getOrInsertFunction(kOwnTable, load.getType(), load.getType()),
                          &load);
      own->setDoesNotAccessMemory();
      own->setDoesNotThrow();
      load.replaceUsesWithIf(own, [&](llvm::Use &use) { return use.getUser() != own; });
    }
}

/// Before a virtual call, Clang tests the table's class.
inline void mark_virtual_pointers(llvm::Module &module) {
  llvm::LLVMContext &context = module.getContext();
  SmallVector<llvm::IntrinsicInst *> tests;
  for (llvm::Function &function : module)
    for (llvm::Instruction &instruction : llvm::instructions(function)) {
      auto *call = dyn_cast<llvm::IntrinsicInst>(&instruction);
      if (loads_virtual_pointer(instruction))
        instruction.setMetadata(kVirtualPointer, llvm::MDNode::get(context, {}));
      else if (call && (call->getIntrinsicID() == llvm::Intrinsic::type_test ||
                        call->getIntrinsicID() == llvm::Intrinsic::public_type_test))
        tests.push_back(call);
    }
  for (llvm::IntrinsicInst *test : tests) {
    llvm::Metadata *type = cast<llvm::MetadataAsValue>(test->getArgOperand(1))->getMetadata();
    // For a pointer to a member function, what is tested is the slot.
    if (auto *load = dyn_cast<llvm::LoadInst>(llvm::getUnderlyingObject(test->getArgOperand(0))))
      load->setMetadata(kVirtualPointer, llvm::MDNode::get(context, type));
    for (llvm::User *user : llvm::make_early_inc_range(test->users()))
      if (auto *assumption = dyn_cast<llvm::AssumeInst>(user))
        assumption->eraseFromParent();
    test->replaceAllUsesWith(llvm::ConstantInt::getTrue(context));
    test->eraseFromParent();
  }
}

} // namespace davit::cc
