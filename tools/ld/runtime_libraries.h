// What the host's link needs for a program to run on Davit.
#pragma once

#include "tools/ld/link_command.h"

namespace davit::ld {

bool names_offload_runtime(const LinkCommand &command);

/// The linker's arguments with Davit's runtime and libomp, in place of any other OpenMP runtime.
Arguments with_runtime_libraries(const LinkCommand &command);

} // namespace davit::ld
