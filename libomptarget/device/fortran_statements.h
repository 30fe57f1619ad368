// Carries out a kernel's Fortran output and its `stop`, through the program's own Flang runtime.
#pragma once

#include "common/formats/device_output.h"

namespace davit::fortran {

/// An error in it, such as a wrong format, ends the program as it does in host code.
void carry_out(const HostRuntime &runtime, const OutputStatement &statement);
void flush_standard_output(const HostRuntime &runtime);

/// The caller holds a queue, so it cannot end the program. It fails its construct instead.
void request_stop(const HostRuntime &runtime, const StopStatement &stop);
/// For a construct that has failed. Returns only if no kernel has come to a `stop`.
void stop_if_requested();

} // namespace davit::fortran
