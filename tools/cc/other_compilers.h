// Options from makefiles that were written for upstream LLVM, AMD's compilers or Intel's.
#pragma once

#include "tools/cc/options.h"

namespace davit::cc {

/// Respells those that Clang has under another name, and drops those that only tune a vendor's own
/// device compiler.
void translate_vendor_options(Options &options);

/// Drops those that choose how LLVM builds device code, which Davit does in its own way.
void drop_llvm_offload_options(Options &options);

} // namespace davit::cc
