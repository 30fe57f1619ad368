// The names by which Flang's code and the device's library for Fortran are known.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace davit {

inline constexpr llvm::StringRef kFlangRuntimePrefix = "_FortranA";
/// Of the library's functions that Flang's runtime does not have.
inline constexpr llvm::StringRef kFortranLibraryPrefix = "__davit_fortran_";
/// A marker, which is answered as soon as the library is linked.
inline constexpr llvm::StringRef kHasFortranTypes = "__davit_fortran_has_types";

} // namespace davit
