// Whether one derived type extends another, on every device.
#pragma once

#include "common/abi/fortran_types.h"

/// The device's address for one that the host may have written: see common/abi/cxx_abi.h.
extern "C" const void *__davit_own_table(const void *table);

namespace davit::fortran {

inline const DerivedType *own_type(const DerivedType *type) {
  return static_cast<const DerivedType *>(__davit_own_table(type));
}

/// A type of which the device has no description may have a parent of which it has.
inline bool extends(const DerivedType *type, const DerivedType *ancestor) {
  while (type && type != ancestor)
    type = type->has_parent ? own_type(type->components.base->derived.base) : nullptr;
  return type != nullptr;
}

} // namespace davit::fortran
