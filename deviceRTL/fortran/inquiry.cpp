// Questions about an array whose rank, or the dimension asked for, is known only at run time.
#include "deviceRTL/fortran/derived_types.h"

namespace davit::fortran {
namespace {

enum class LowerBounds : int { Kept, Ones, Zeros };

void list(char *result, const Descriptor &array, int kind, auto value_of) {
  for (int i = 0; i < array.rank; ++i, result += kind)
    store_integer(result, kind, value_of(i));
}

} // namespace

extern "C" {

int64_t DAVIT_FLANG(Size)(const Descriptor &array, const char *, int) { return array.count(); }

int64_t DAVIT_FLANG(SizeDim)(const Descriptor &array, int dim, const char *file, int line) {
  return array.dim(array.index_of(dim, {file, line})).extent;
}

int64_t DAVIT_FLANG(LboundDim)(const Descriptor &array, int dim, const char *file, int line) {
  return array.lower_bound(array.index_of(dim, {file, line}));
}

void DAVIT_FLANG(Shape)(char *result, const Descriptor &array, int kind, const char *, int) {
  list(result, array, kind, [&](int i) { return array.dim(i).extent; });
}

void DAVIT_FLANG(Lbound)(char *result, const Descriptor &array, int kind, const char *, int) {
  list(result, array, kind, [&](int i) { return array.lower_bound(i); });
}

void DAVIT_FLANG(Ubound)(char *result, const Descriptor &array, int kind, const char *, int) {
  list(result, array, kind, [&](int i) { return array.lower_bound(i) + array.dim(i).extent - 1; });
}

bool DAVIT_FLANG(IsContiguous)(const Descriptor &array) { return array.is_contiguous(); }

bool DAVIT_FLANG(IsContiguousUpTo)(const Descriptor &array, int dimensions) {
  return array.is_contiguous(min<int>(dimensions, array.rank));
}

bool DAVIT_FLANG(IsAssumedSize)(const Descriptor &array) {
  return array.rank > 0 && array.dim(array.rank - 1).extent == -1;
}

/// Describes an assumed-rank argument anew. `type` is null to keep the dynamic one.
void DAVIT_FLANG(CopyAndUpdateDescriptor)(Descriptor &to, const Descriptor &from,
                                          const DerivedType *type, int8_t attribute,
                                          LowerBounds lower_bounds) {
  move_bytes(&to, &from, from.own_bytes());
  to.attribute = static_cast<Attribute>(attribute);
  if (type) {
    to.flags |= Descriptor::kHasAddendum;
    set_type(to, type);
  }
  for (int i = 0; i < to.rank && lower_bounds != LowerBounds::Kept; ++i)
    to.dim(i).lower = lower_bounds == LowerBounds::Ones;
}
}

} // namespace davit::fortran
