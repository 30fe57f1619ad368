// Flang's driver would have C and C++ compiled for the host alone, so davit-cc does it instead.
#pragma once

#include "tools/cc/options.h"
#include "tools/fc/steps.h"

namespace davit::fc {

/// Whether a command of Flang's driver makes code of C or C++.
bool compiles_c(const Arguments &job);

/// Does what such a command does. `options` are the user's. Gives the exit status.
Result<int> compile_c(const Arguments &job, const cc::Options &options, const Settings &settings);

} // namespace davit::fc
