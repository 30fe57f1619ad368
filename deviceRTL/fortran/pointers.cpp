// Pointer assignment and `associated`.
#include "deviceRTL/fortran/derived_types.h"

namespace davit::fortran {
namespace {

void associate(Descriptor &pointer, const Descriptor &target) {
  take_type(pointer, target);
  pointer.base = target.base;
  for (int i = 0; i < min(pointer.rank, target.rank); ++i)
    pointer.dim(i) = target.dim(i);
}

/// `bounds` has the lower and the upper of each dimension.
void remap(Descriptor &pointer, const Descriptor &target, const Descriptor &bounds, Place place) {
  const int64_t available = target.count();
  int64_t stride = target.rank == 0 ? target.element_bytes : target.dim(0).stride;
  pointer.base = target.base;
  for (int i = 0; i < pointer.rank; stride *= pointer.dim(i++).extent) {
    const int64_t lower = bounds.integer_at(int64_t{2} * i);
    pointer.set_extent(i, bounds.integer_at(int64_t{2} * i + 1) - lower + 1, lower);
    pointer.dim(i).stride = stride;
  }
  if (pointer.count() > available)
    crash("a pointer's new bounds span more elements than its target has", place);
}

} // namespace

extern "C" {

void DAVIT_FLANG(PointerAssociateScalar)(Descriptor &pointer, char *target) {
  pointer.base = target;
}

void DAVIT_FLANG(PointerAssociate)(Descriptor &pointer, const Descriptor &target) {
  associate(pointer, target);
}

void DAVIT_FLANG(PointerAssociateLowerBounds)(Descriptor &pointer, const Descriptor &target,
                                              const Descriptor &lower_bounds) {
  associate(pointer, target);
  for (int i = 0; i < pointer.rank; ++i)
    pointer.set_extent(i, pointer.dim(i).extent, lower_bounds.integer_at(i));
}

void DAVIT_FLANG(PointerAssociateRemapping)(Descriptor &pointer, const Descriptor &target,
                                            const Descriptor &bounds, const char *file, int line) {
  take_type(pointer, target);
  remap(pointer, target, bounds, {file, line});
}

void DAVIT_FLANG(PointerAssociateRemappingMonomorphic)(Descriptor &pointer,
                                                       const Descriptor &target,
                                                       const Descriptor &bounds, const char *file,
                                                       int line) {
  remap(pointer, target, bounds, {file, line});
}

bool DAVIT_FLANG(PointerIsAssociated)(const Descriptor &pointer) { return pointer.base; }

bool DAVIT_FLANG(PointerIsAssociatedWith)(const Descriptor &pointer, const Descriptor *target) {
  if (!target || !pointer.base)
    return pointer.base;
  if (pointer.base != target->base || pointer.rank != target->rank ||
      pointer.element_bytes != target->element_bytes ||
      (target->element_bytes == 0 && target->type != TypeCode::Derived))
    return false;
  for (int i = 0; i < pointer.rank; ++i) {
    const Dimension &own = pointer.dim(i), &other = target->dim(i);
    if (own.extent == 0 || own.extent != other.extent ||
        (own.extent != 1 && own.stride != other.stride))
      return false;
  }
  return true;
}
}

} // namespace davit::fortran
