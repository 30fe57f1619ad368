// LLVM's wrapping of device code, which objects and programs both use.
#pragma once

#include "tools/ld/object_files.h"

namespace davit::ld {

/// Packages may be put end to end.
std::string packaged(const DevicePart &part);

} // namespace davit::ld
