// The mapper for a Fortran derived type to which Flang has given none, or that of another type.
#pragma once

#include "common/abi/fortran_types.h"
#include "libomptarget/mapping/map_list.h"

namespace davit {

/// Adds the objects and their allocatable components, to any depth, and attaches each pointer
/// component whose target is present. `type` is null for an intrinsic type.
void add_fortran_objects(MapperExpansion &expansion, void *base, char *begin, int64_t size,
                         int64_t map_type, const char *name, const fortran::DerivedType *type);

/// Likewise for all that an allocatable or a pointer holds, whatever its dynamic type and length.
void add_fortran_target(MapperExpansion &expansion, fortran::DescriptorHead &descriptor,
                        int64_t map_type);

} // namespace davit
