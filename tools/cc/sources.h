// Clang reads a source once for the host and once for each device. Not every input allows that.
#pragma once

#include "tools/cc/options.h"

namespace davit::cc {

/// Puts a copy in the place of standard input or a pipe, and refuses preprocessed input that has
/// device code. Clang would compile either without its kernels.
Status make_sources_readable_for_devices(Options &options);

/// Clang repeats each option for an AMD GPU, and then warns that the -include of a precompiled
/// header is not the first. So this names that header outright.
void name_precompiled_header(Options &options);

} // namespace davit::cc
