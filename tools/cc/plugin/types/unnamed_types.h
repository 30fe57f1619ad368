// A symbol that mentions a local lambda or an unnamed type has a number, `$_3`, which depends on
// the order in which names are asked for. So the virtual table of such a class is found by way of
// its constructors, and then given the name that the repairs know it by. It is local to its file.
#pragma once

#include "tools/cc/plugin/types/class_abi.h"

#include <llvm/IR/InstIterator.h>

namespace davit::cc {

inline constexpr StringRef kTableSection = "davit.table.";

inline bool has_unstable_number(StringRef symbol) { return symbol.contains("$_"); }

/// Before their code is generated, puts the constructors into a section that names the table.
inline void mark_constructors(const ClassAbi &abi, CXXRecordDecl &record) {
  const std::string symbol = abi.table_symbol(record);
  if (has_unstable_number(symbol))
    for (CXXConstructorDecl *constructor : record.ctors())
      constructor->addAttr(SectionAttr::CreateImplicit(abi.context, kTableSection.str() + symbol));
}

inline void rename_tables(llvm::Module &module) {
  SmallVector<llvm::GlobalVariable *> tables;
  for (llvm::GlobalVariable &table : module.globals())
    if (table.getName().starts_with("_ZTV") && has_unstable_number(table.getName()))
      tables.push_back(&table);
  for (llvm::GlobalVariable *table : tables)
    table->setName(table->getName().str() + ".unknown");
  for (llvm::Function &constructor : module) {
    StringRef symbol = constructor.getSection();
    if (!symbol.consume_front(kTableSection))
      continue;
    for (llvm::Instruction &instruction : llvm::instructions(constructor))
      if (auto *store = dyn_cast<llvm::StoreInst>(&instruction))
        if (llvm::Value *stored = store->getValueOperand()->stripInBoundsOffsets();
            llvm::is_contained(tables, stored))
          stored->setName(symbol);
    constructor.setSection("");
  }
}

} // namespace davit::cc
