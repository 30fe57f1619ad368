// What only the first MLIR that Flang saves, its FIR, says of a file's variables.
#pragma once

#include <llvm/ADT/StringMap.h>

namespace davit::flang {

/// An alias is the name that `associate` or `select type` gives to a variable, or to a part of one.
enum class Declared : uint8_t { Plain, Target, Alias, AliasOfPart };

/// By the name in the source. One that has several meanings in its procedure is `Plain`.
using Declarations = llvm::StringMap<Declared>;

/// Those of each procedure, by Flang's own name for it.
llvm::StringMap<Declarations> read_declarations(llvm::StringRef fir);

} // namespace davit::flang
