// Flang's descriptions of derived types, and what objects of those types need.
#pragma once

#include "deviceRTL/fortran/descriptor.h"
#include "deviceRTL/fortran/extension.h"

/// davit-link answers this. A program without derived types then has none of the code for them.
extern "C" [[gnu::const]] bool __davit_fortran_has_types();

namespace davit::fortran {

inline int64_t element_bytes_of(const Component &member) {
  if (member.category == Category::Derived)
    return member.derived.base ? member.derived.base->bytes : 0;
  return value_bytes(member.category, member.kind) *
         (member.category == Category::Character ? member.length.value : 1);
}

/// Null for an intrinsic type.
inline const DerivedType *type_of(const Descriptor &object) {
  if (!__davit_fortran_has_types() || !object.has_addendum() || object.addendum() == 0)
    return nullptr;
  return own_type(reinterpret_cast<const DerivedType *>(object.addendum()));
}

/// Null also for a type whose objects are nothing but their own bytes.
inline const DerivedType *owning_type_of(const Descriptor &object) {
  const DerivedType *type = type_of(object);
  return type && !type->needs_no_destruction ? type : nullptr;
}

/// Null makes it a `class(*)` that holds nothing.
inline void set_type(Descriptor &object, const DerivedType *type) {
  object.type = type ? TypeCode::Derived : TypeCode::Unknown;
  object.element_bytes = type ? type->bytes : 0;
  object.addendum() = reinterpret_cast<uintptr_t>(type);
}

/// Gives it the dynamic type and the length of `model`.
inline void take_type(Descriptor &object, const Descriptor &model) {
  object.type = model.type;
  object.element_bytes = model.element_bytes;
  if (object.has_addendum())
    object.addendum() = reinterpret_cast<uintptr_t>(type_of(model));
}

/// Contiguous objects of one type.
struct Objects {
  char *first;
  const DerivedType *type;
  int64_t count = 1;
};

/// Visits each component of each object in order, and those of any objects that it is told to
/// enter. Recursion would give every kernel that assigns an array a stack in device memory.
class ComponentWalk {
public:
  ComponentWalk() = default;
  explicit ComponentWalk(Objects objects) { enter(objects); }
  ComponentWalk(const ComponentWalk &) = delete;
  ~ComponentWalk();

  /// Null at the end.
  const Component *next();
  /// These are about the component that `next` gave.
  char *address() const { return address_; }
  Descriptor &descriptor() const { return *reinterpret_cast<Descriptor *>(address_); }

  /// Their components come next. `block` is freed after them.
  void enter(Objects objects, void *block = nullptr);

private:
  struct Level {
    Objects left;
    int64_t component;
    void *block;
  };
  static constexpr int64_t kUsualDepth = 4;

  Level &level(int64_t index) {
    return index < kUsualDepth ? usual_[index] : deeper_[index - kUsualDepth];
  }

  Level usual_[kUsualDepth];
  Level *deeper_ = nullptr;
  int64_t depth_ = 0;
  int64_t capacity_ = kUsualDepth;
  char *address_ = nullptr;
};

/// Gives components their default values.
void initialise(Objects objects);
/// For objects that were copied byte by byte: gives them allocatable components of their own.
void duplicate_components(Objects objects, bool is_assignment = false);
/// Deallocates the components.
void destroy(Objects objects);
/// Whether it has one of those special bindings, or an object within its own bytes has.
bool has_special_binding(const DerivedType &type, uint32_t bindings);
/// These end the kernel if there is such a procedure to call.
void refuse_finalisation(const DerivedType &type, Place place);
void refuse_defined_assignment(const DerivedType &type, Place place);

/// For a contiguous array or a scalar.
inline void duplicate_components(const Descriptor &copy, bool is_assignment = false) {
  if (const DerivedType *type = owning_type_of(copy))
    duplicate_components({copy.base, type, copy.count()}, is_assignment);
}

/// Likewise.
inline void deallocate(Descriptor &object) {
  if (const DerivedType *type = owning_type_of(object); type && object.base)
    destroy({object.base, type, object.count()});
  free(object.base);
  object.base = nullptr;
}

} // namespace davit::fortran
