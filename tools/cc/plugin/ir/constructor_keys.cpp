// The constructor of an inline variable or a template's static member is listed with the variable's
// address. For GPUs Clang gives that the wrong address space, and the bitcode cannot be read again.
// It only saves running the constructor for each file, which the variable's guard prevents anyway.
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

using namespace llvm;

namespace davit::cc {

void drop_constructor_keys(Module &module) {
  GlobalVariable *list = module.getNamedGlobal("llvm.global_ctors");
  if (!list || !module.getTargetTriple().isGPU())
    return;
  SmallVector<Constant *> entries;
  for (Value *listed : list->getInitializer()->operands()) {
    const auto *entry = cast<ConstantStruct>(listed);
    StructType *type = entry->getType();
    entries.push_back(ConstantStruct::get(type, entry->getOperand(0), entry->getOperand(1),
                                          Constant::getNullValue(type->getElementType(2))));
  }
  list->setInitializer(ConstantArray::get(cast<ArrayType>(list->getValueType()), entries));
}

} // namespace davit::cc
