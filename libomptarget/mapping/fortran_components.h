// The mapper for a Fortran derived type to which Flang has given none, or that of another type.
#pragma once

#include "common/abi/fortran_types.h"
#include "libomptarget/mapping/map_list.h"

namespace davit {

/// Adds the objects and their allocatable components, to any depth, and attaches each pointer
/// component whose target is present. `type` is null for an intrinsic type.
void add_fortran_objects(MapperExpansion &expansion, void *base, char *begin, int64_t size,
                         int64_t map_type, const char *name, const fortran::DerivedType *type);

/// Adds what one of Flang's mappers gives for the target of a component, whose declared type has
/// that size and that mapper. `mapper` may be null.
void add_fortran_component(MapperExpansion &expansion, fortran::DescriptorHead &descriptor,
                           void *begin, int64_t size, int64_t map_type, const char *name,
                           Mapper mapper, int64_t declared_bytes);

} // namespace davit
