// -fsanitize=offload, which Clang does not know.
#pragma once

#include "tools/cc/options.h"

namespace davit::cc {

/// Removes `offload` from the sanitizers' options, and says whether sources are to have its checks.
Result<bool> take_offload_sanitizer(Options &options, bool has_architectures);
/// Clang's options for those.
void add_sanitizer_options(Options &options);

} // namespace davit::cc
