// The text of a directive, for what not even Flang's MLIR tells.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace davit::flang {

/// Whether the directive that starts at that line has the name in a `firstprivate` clause.
bool lists_as_firstprivate(const std::string &path, unsigned line, llvm::StringRef name);

} // namespace davit::flang
