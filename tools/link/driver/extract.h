// Shows what is in the images of a program, for --extract=.
#pragma once

#include "common/support/status.h"

#include <llvm/ADT/StringRef.h>

namespace davit {

/// Lists the kernels, and saves each module under a name that starts with `prefix`.
Status extract(const std::string &path, const std::string &prefix);

Status write_output(const std::string &path, llvm::StringRef bytes);

} // namespace davit
