// Questions about a dynamic type on the host device. Flang's runtime would take the host's
// description of a type and the image's for two types.
#include "deviceRTL/fortran/extension.h"

namespace davit::fortran {
namespace {

const DerivedType *type_of(const DescriptorHead &object) {
  return own_type(dynamic_type_of(object));
}

} // namespace

extern "C" {
bool __real__FortranASameTypeAs(const DescriptorHead &a, const DescriptorHead &b);
bool __real__FortranAExtendsTypeOf(const DescriptorHead &object, const DescriptorHead &mold);

bool __wrap__FortranAClassIs(const DescriptorHead &object, const DerivedType &type) {
  return extends(type_of(object), &type);
}

bool __wrap__FortranASameTypeAs(const DescriptorHead &a, const DescriptorHead &b) {
  return type_of(a) ? type_of(a) == type_of(b) : __real__FortranASameTypeAs(a, b);
}

bool __wrap__FortranAExtendsTypeOf(const DescriptorHead &object, const DescriptorHead &mold) {
  return type_of(mold) ? extends(type_of(object), type_of(mold))
                       : __real__FortranAExtendsTypeOf(object, mold);
}
}

} // namespace davit::fortran
