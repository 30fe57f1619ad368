// In OpenMP 4.0 a target region copies back the scalars that no clause names. Flang makes them
// firstprivate, as later versions do, whichever version it is asked for.
#pragma once

#include "tools/fc/steps.h"

namespace davit::fc {

/// Has a job that generates code read a copy of its source, in which each region has the clause
/// that says so.
Status map_scalars_as_openmp_40(Arguments &job, const Settings &settings);

} // namespace davit::fc
