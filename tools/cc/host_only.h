// Options that concern only code for the host's processor.
#pragma once

#include "tools/cc/options.h"

namespace davit::cc {

/// Confines them to host code and the host device. Clang would give them to the GPUs too.
void keep_host_options_from_gpus(Options &options);

} // namespace davit::cc
