// AMD GPUs, for which an image holds a code object.
#pragma once

#include "tools/link/targets/back_end.h"

namespace davit {

/// atomics.cpp: uses the GPU's own atomic instructions wherever they are right. Returns how many of
/// a kernel's parameters need an AmdAllocation.
unsigned use_native_atomics(llvm::Function &function, const Target &target);

/// dead_ends.cpp: the last change to the module.
void fail_without_delay(llvm::Module &module);

/// structuriser.cpp: takes the back end's passes, and adds one that keeps them from miscompiling.
class AmdgcnPasses final : public llvm::legacy::PassManager {
public:
  void add(llvm::Pass *pass) override;
};

} // namespace davit
