// The names and places that Clang records for constructs, list items and kernels.
#pragma once

#include "libomptarget/support/clang_abi.h"

#include <string>
#include <string_view>

namespace davit {

/// "file.c:12", or "an unknown line".
std::string place_of(const Ident *location);
/// A list item as the user wrote it, such as "a[0:n]"; empty if Clang recorded nothing.
std::string_view expression_of(const char *name);
/// The expression in quotes, or "a variable".
std::string describe_variable(const char *name);
/// "solve(double*):42" for __omp_offloading_fd00_1a2b__Z5solvePd_l42.
std::string readable_kernel_name(std::string_view symbol);

/// A copy that outlives the library which `text` came from. Equal texts give the same pointer.
const char *interned(std::string_view text);

} // namespace davit
