// Runs a command that Flang's driver has for its front end.
#pragma once

#include "tools/fc/steps.h"

namespace davit::fc {

bool is_front_end(const Arguments &job);

/// Any code that it makes of a source also gets the device code. Gives the exit status.
Result<int> run_front_end(Arguments job, const Settings &settings);

} // namespace davit::fc
