// davit-link's part in compiling a Fortran file.
#pragma once

#include "tools/link/driver/options.h"

namespace davit {

/// Reads Flang's bitcode, and writes OUTPUT.bc for the host. If the file has device code, it also
/// writes OUTPUT.ARCH.bc for each architecture.
Status split_fortran_file(const Options &options);

} // namespace davit
