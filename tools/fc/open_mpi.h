// Lets Flang use an Open MPI that was built for gfortran, as those of Linux distributions are.
#pragma once

#include "tools/fc/steps.h"

namespace davit::fc {

/// If a job of the front end searches such a folder, has it first find an `mpif.h` and a module
/// `mpi` that Flang can read.
Status adapt_open_mpi(Arguments &job, const Settings &settings);

} // namespace davit::fc
