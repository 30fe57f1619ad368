// Options from makefiles that were written for upstream LLVM, AMD's compilers or Intel's.
#pragma once

#include "tools/cc/options.h"

namespace davit::cc {

/// Gives Intel's names for Clang's options Clang's spelling.
void respell_options(Options &options);

/// Drops those that tune or choose what Davit does in its own way. None changes a program's
/// meaning.
void drop_options_of_other_toolchains(Options &options);

} // namespace davit::cc
