// Puts davit-ld in the place of the linker that Flang's driver would run.
#pragma once

#include "tools/cc/options.h"
#include "tools/fc/steps.h"

namespace davit::fc {

/// Removes the options for the device's linker, and gives them as davit-ld takes them.
Arguments take_link_options(cc::Options &options, const Settings &settings);

bool is_link(const Arguments &job);

/// Gives the exit status.
Result<int> link(const Arguments &job, const Arguments &link_options, const Settings &settings);

} // namespace davit::fc
