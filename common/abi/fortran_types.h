// Flang's descriptions of derived types.
#pragma once

#include "common/abi/fortran_abi.h"

namespace davit::fortran {

/// As Flang passes them, and lists them for components.
enum class Category : uint8_t { Integer, Unsigned, Real, Complex, Character, Logical, Derived };

/// A member that is a Fortran pointer. One to a derived type has an addendum.
template <class T, int kRank, bool kIsDerived> struct PointerTo {
  const T *base;
  uint64_t rest[2 + 3 * kRank + 2 * kIsDerived];

  const T *begin() const { return base; }
  const T *end() const { return base + size(); }
  int64_t size() const {
    int64_t count = base != nullptr;
    for (int i = 0; i < kRank; ++i)
      count *= static_cast<int64_t>(rest[3 + 3 * i]);
    return count;
  }
};

using Name = PointerTo<char, 0, false>;
struct DerivedType;

struct TypeValue {
  uint64_t genre;
  int64_t value;
};

struct Component {
  enum class Genre : uint8_t { Data = 1, Pointer, Allocatable };

  Name name;
  Genre genre;
  Category category;
  uint8_t kind;
  uint8_t rank;
  int64_t offset;
  TypeValue length;
  PointerTo<DerivedType, 0, true> derived;
  PointerTo<TypeValue, 1, true> length_parameters;
  PointerTo<TypeValue, 2, true> bounds; ///< The lower and the upper of each dimension.
  const char *initial_value;

  /// Of data.
  int64_t count() const {
    int64_t product = 1;
    for (const TypeValue *pair = bounds.base; pair < bounds.base + ptrdiff_t{2} * rank; pair += 2)
      product *= pair[1].value < pair[0].value ? 0 : pair[1].value - pair[0].value + 1;
    return product;
  }
};

struct ProcedureComponent {
  Name name;
  int64_t offset;
  uint64_t initial_value;
};

struct DerivedType {
  /// Bits of `special_binding_set`.
  static constexpr uint32_t kAssignments = 0x6, kWriters = 0x60, kFinalisers = ~uint32_t{0x7f};

  PointerTo<char, 1, true> bindings;
  Name name;
  int64_t bytes;
  PointerTo<DerivedType, 0, true> uninstantiated;
  PointerTo<int64_t, 1, false> kind_parameters;
  PointerTo<int8_t, 1, false> length_parameter_kinds;
  PointerTo<Component, 1, true> components; ///< The parent comes first.
  PointerTo<ProcedureComponent, 1, true> procedure_components;
  PointerTo<char, 1, true> special_bindings;
  uint32_t special_binding_set;
  bool has_parent;
  bool needs_no_initialisation;
  bool needs_no_destruction;
  /// These two are also false for any type with a polymorphic component.
  bool needs_no_finalisation;
  bool has_no_defined_assignment;
};
static_assert(sizeof(Component) == 256 && sizeof(DerivedType) == 440);

/// Null for an intrinsic type. The address is that of the side which wrote the descriptor.
inline const DerivedType *dynamic_type_of(const DescriptorHead &head) {
  if (!(head.flags & DescriptorHead::kHasAddendum))
    return nullptr;
  const auto *dimensions = reinterpret_cast<const Dimension *>(&head + 1);
  return *reinterpret_cast<const DerivedType *const *>(dimensions + head.rank);
}

} // namespace davit::fortran
