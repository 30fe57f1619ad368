// Compiles one Fortran file for the host and the devices.
#pragma once

#include "tools/fc/steps.h"

namespace davit::fc {

/// The options with which a front end makes code.
inline constexpr Patterns kActions = {"-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc"};

/// Such a job ends in `-o OUTPUT -x LANGUAGE INPUT`.
inline constexpr size_t kFileArguments = 5;

/// Does what such a job of Flang's does, and gives its output the device code. Gives the exit
/// status.
Result<int> compile(const Arguments &job, const Settings &settings);

} // namespace davit::fc
