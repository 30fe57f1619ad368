// Intrinsic assignment, and the contiguous copies that calls need.
#include "deviceRTL/fortran/derived_types.h"

namespace davit::fortran {
namespace {

enum class Target : uint8_t {
  Ordinary,
  FixedLength, ///< Characters whose length is not deferred.
  Polymorphic,
  Temporary, ///< Its present contents are undefined.
};

struct Span {
  uintptr_t begin, end;
};

Span span_of(const Descriptor &array) {
  const auto base = reinterpret_cast<uintptr_t>(array.base);
  Span span{base, base + array.element_bytes};
  for (int i = 0; i < array.rank; ++i) {
    const int64_t reach = (array.dim(i).extent - 1) * array.dim(i).stride;
    span.begin += min<int64_t>(reach, 0);
    span.end += max<int64_t>(reach, 0);
  }
  return span;
}

bool may_overlap(const Descriptor &a, const Descriptor &b) {
  const Span first = span_of(a), second = span_of(b);
  return first.begin < second.end && second.begin < first.end;
}

bool has_shape_of(const Descriptor &to, const Descriptor &from) {
  for (int i = 0; i < from.rank; ++i)
    if (to.dim(i).extent != from.dim(i).extent)
      return false;
  return true;
}

bool has_type_of(const Descriptor &to, const Descriptor &from) {
  return to.type == from.type && to.element_bytes == from.element_bytes &&
         type_of(to) == type_of(from);
}

void refuse_procedures(const DerivedType *type, Target target, Place place) {
  if (!type || target == Target::Temporary)
    return;
  refuse_finalisation(*type, place);
  refuse_defined_assignment(*type, place);
}

/// The source may lie in the old value, so that goes last.
void assign_anew(Descriptor &to, const Descriptor &from, Target target, bool takes_type,
                 Place place) {
  if (!to.base && to.rank != from.rank)
    crash("a scalar is assigned to an array that is not allocated", place);
  const Objects old{to.base, owning_type_of(to), to.count()};
  if (takes_type)
    take_type(to, from);
  for (int i = 0; i < from.rank; ++i)
    to.set_extent(i, from.dim(i).extent, from.dim(i).lower);
  allocate(to);
  copy_elements(to, from, to.count());
  duplicate_components(to, target != Target::Temporary);
  if (old.first && old.type)
    destroy(old);
  free(old.first);
}

void assign_through_copy(const Descriptor &to, const Descriptor &from, Target target) {
  const int64_t count = to.count(), bytes = to.element_bytes;
  char *copy = __davit_fortran_allocate(count * bytes);
  copy_elements({copy, bytes}, from, count);
  if (const DerivedType *type = owning_type_of(to)) {
    duplicate_components({copy, type, count}, target != Target::Temporary);
    for (int64_t i = 0; i < count && target != Target::Temporary; ++i)
      destroy({to.at(i), type});
  }
  copy_elements(to, {copy, bytes}, count);
  free(copy);
}

[[gnu::noinline, clang::minsize]] void assign(Descriptor &to, const Descriptor &from, Target target,
                                              Place place) {
  const bool is_allocatable = to.attribute == Attribute::Allocatable;
  const bool takes_type = is_allocatable && (target >= Target::Polymorphic ||
                                             (target == Target::Ordinary && to.letter_bytes()));
  refuse_procedures(type_of(takes_type ? from : to), target, place);
  if (!from.base && from.attribute == Attribute::Allocatable)
    crash("the right side of an assignment is not allocated", place);
  if (is_allocatable &&
      (!to.base || !has_shape_of(to, from) || (takes_type && !has_type_of(to, from)))) {
    if (const DerivedType *old_type = type_of(to); old_type && to.base)
      refuse_finalisation(*old_type, place);
    return assign_anew(to, from, target, takes_type, place);
  }

  const int64_t count = to.count();
  if (from.rank != 0 && from.count() != count)
    crash("the two sides of an assignment have different sizes", place);
  const bool owns_memory = owning_type_of(to);
  if (!owns_memory && to.rank == from.rank && to.element_bytes == from.element_bytes &&
      to.is_contiguous() && from.is_contiguous())
    move_bytes(to.base, from.base, count * to.element_bytes);
  else if (owns_memory || may_overlap(to, from))
    assign_through_copy(to, from, target);
  else
    copy_elements(to, from, count);
}

/// An overlap needs no copy: with equal strides, one of the two directions reads before it writes.
template <class Word>
[[gnu::always_inline]] inline void assign_row(const Descriptor &to, const Descriptor &from) {
  const int64_t count = to.dim(0).extent, stride = to.dim(0).stride;
  const bool is_backwards = (to.base > from.base) == (stride > 0);
  char *const target = to.base, *const source = from.base;
  for (int64_t step = 0; step < count; ++step) {
    const int64_t offset = (is_backwards ? count - 1 - step : step) * stride;
    *reinterpret_cast<Word *>(target + offset) = *reinterpret_cast<const Word *>(source + offset);
  }
}

/// For `a(:, i) = a(:, j)` and its like. The caller's descriptors usually decide this when it is
/// compiled, and the kernel then has no call, needs no heap and cannot fail.
[[gnu::always_inline]] inline bool assigns_row(const Descriptor &to, const Descriptor &from) {
  if (to.rank != 1 || from.rank != 1 || to.attribute == Attribute::Allocatable ||
      to.type != from.type || to.dim(0).extent != from.dim(0).extent ||
      to.dim(0).stride != from.dim(0).stride)
    return false;
  if (to.type == TypeCode::Real4 || to.type == TypeCode::Integer4)
    assign_row<uint32_t>(to, from);
  else if (to.type == TypeCode::Real8 || to.type == TypeCode::Integer8)
    assign_row<uint64_t>(to, from);
  else
    return false;
  return true;
}

} // namespace

#define DAVIT_ASSIGNMENT(name, target)                                                             \
  void DAVIT_FLANG(name)(Descriptor & to, const Descriptor &from, const char *file, int line) {    \
    assign(to, from, Target::target, {file, line});                                                \
  }

extern "C" {

[[gnu::always_inline]] void DAVIT_FLANG(Assign)(Descriptor &to, const Descriptor &from,
                                                const char *file, int line) {
  if (!assigns_row(to, from))
    assign(to, from, Target::Ordinary, {file, line});
}

DAVIT_ASSIGNMENT(AssignExplicitLengthCharacter, FixedLength)
DAVIT_ASSIGNMENT(AssignPolymorphic, Polymorphic)
DAVIT_ASSIGNMENT(AssignTemporary, Temporary)

void DAVIT_FLANG(ShallowCopyDirect)(const Descriptor &to, const Descriptor &from, const char *,
                                    int) {
  copy_elements(to, from, to.count());
}

void DAVIT_FLANG(CopyInAssign)(Descriptor &copy, const Descriptor &variable, const char *, int) {
  move_bytes(&copy, &variable, variable.own_bytes());
  copy.attribute = Attribute::Allocatable;
  allocate(copy);
  copy_elements(copy, variable, copy.count());
}

/// `variable` is null if the callee could not change it.
void DAVIT_FLANG(CopyOutAssign)(const Descriptor *variable, Descriptor &copy, const char *, int) {
  if (variable)
    copy_elements(*variable, copy, copy.count());
  free(copy.base);
  copy.base = nullptr;
}
}

} // namespace davit::fortran
