// The object that carries a binary's images, and registers them with the runtime at start.
#pragma once

#include "tools/ld/object_files.h"

namespace davit::ld {

/// Lets LLVM make code for the host, and read the symbols of bitcode that has inline assembly.
void start_host_target();

/// It has the layout that Clang's linker wrapper gives it, and defines the link marker.
Result<std::string> registration_object(const std::vector<DevicePart> &images);

} // namespace davit::ld
