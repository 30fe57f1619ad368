// Brings one file's IR to the form that the stages expect, whichever Clang compiled it.
#pragma once

#include "common/support/status.h"

#include <llvm/IR/Module.h>
#include <llvm/Support/MemoryBufferRef.h>

namespace davit {

/// `source` is what the module was read from.
Status even_out_clang_versions(llvm::Module &module, llvm::MemoryBufferRef source);

} // namespace davit
