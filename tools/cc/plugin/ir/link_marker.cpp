// Makes the host's half of a file with device code refer to the marker that davit-ld defines.
#include "common/abi/link_marker.h"
#include "tools/cc/plugin/ir_repairs.h"

#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

using namespace llvm;

namespace davit::cc {

void refer_to_link_marker(Module &module) {
  const auto is_entry = [](const GlobalVariable &variable) {
    return variable.getSection() == "llvm_offload_entries";
  };
  if (!module.getModuleFlag("openmp") || module.getModuleFlag("openmp-device") ||
      module.getNamedValue(kLinkMarker) || none_of(module.globals(), is_entry))
    return;
  GlobalVariable *marker =
      module.getOrInsertGlobal(kLinkMarker, Type::getInt8Ty(module.getContext()));
  marker->setVisibility(GlobalValue::HiddenVisibility);
  appendToUsed(module, new GlobalVariable(module, marker->getType(), /*isConstant=*/true,
                                          GlobalValue::InternalLinkage, marker, "davit.linked"));
}

} // namespace davit::cc
