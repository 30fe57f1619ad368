// -fsanitize=offload, which Clang does not know.
#pragma once

#include "tools/cc/options.h"

namespace davit::cc {

/// Takes `offload` out of each list of sanitizers, and tells the plugin if it is on at the end.
Status take_offload_sanitizer(Options &options, bool has_architectures);

} // namespace davit::cc
