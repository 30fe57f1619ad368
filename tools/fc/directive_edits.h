// Each of these has a job that generates code read a preprocessed copy of its source, with edited
// directives. It leaves the job alone if there is nothing to edit.
#pragma once

#include "tools/fc/steps.h"

namespace davit::fc {

/// In OpenMP 4.0 a target region copies back the scalars that no clause names. Flang makes them
/// firstprivate, as later versions do, whichever version it is asked for.
Status map_scalars_as_openmp_40(Arguments &job, const Settings &settings);

/// Flang makes invalid code of a number of teams or threads that is not an `integer(4)`.
Status convert_team_sizes(Arguments &job, const Settings &settings);

} // namespace davit::fc
