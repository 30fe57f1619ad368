// The mapper for a Fortran derived type to which Flang has given none.
#pragma once

#include "common/abi/fortran_types.h"
#include "libomptarget/mapping/map_list.h"

#include <span>

namespace davit {

/// Adds the allocatable components of each object, to any depth, and attaches each pointer
/// component whose target is present. `map_type` is that of the objects.
void add_fortran_components(MapperExpansion &expansion, std::span<char> objects,
                            const fortran::DerivedType &type, uint64_t map_type);

} // namespace davit
