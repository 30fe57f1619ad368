// How the repairs of the AST tell those of the IR about a parameter.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace davit::cc {

/// The annotation of a parameter that is the very object which the caller made and will destroy.
inline constexpr llvm::StringRef kInPlaceMark = "davit.in_place";

} // namespace davit::cc
