// The life of an object of derived type, and questions about its type.
#include "deviceRTL/fortran/derived_types.h"

namespace davit::fortran {
namespace {

using Genre = Component::Genre;

void establish(Descriptor &descriptor, const Component &component) {
  const bool is_derived = component.category == Category::Derived;
  descriptor.flags = is_derived ? Descriptor::kHasAddendum : 0;
  descriptor.establish(
      type_code(component.category, component.kind), element_bytes_of(component), component.rank,
      component.genre == Genre::Pointer ? Attribute::Pointer : Attribute::Allocatable);
  if (is_derived)
    set_type(descriptor, component.derived.base);
}

/// Enters a component that is itself an object which may have allocatable components.
void enter_if_owning(ComponentWalk &walk, const Component &component) {
  const DerivedType *type = component.derived.base;
  if (component.genre == Genre::Data && type && !type->needs_no_destruction)
    walk.enter({walk.address(), type, component.count()});
}

/// Goes on to the next allocatable component that is allocated. False at the end.
bool advance_to_allocated(ComponentWalk &walk) {
  while (const Component *component = walk.next()) {
    enter_if_owning(walk, *component);
    if (component->genre == Genre::Allocatable && walk.descriptor().base)
      return true;
  }
  return false;
}

void for_each_object(const Descriptor &array, const DerivedType &type, auto act) {
  Cursor objects(array);
  for (int64_t left = array.base ? array.count() : 0; left > 0; --left)
    act(Objects{objects.next(), &type});
}

} // namespace

ComponentWalk::~ComponentWalk() { free(deeper_); }

[[gnu::noinline]] const Component *ComponentWalk::next() {
  while (depth_ > 0) {
    Level &top = level(depth_ - 1);
    if (top.left.count == 0) {
      free(top.block);
      --depth_;
    } else if (top.component == top.left.type->components.size()) {
      top.left.first += top.left.type->bytes;
      --top.left.count;
      top.component = 0;
    } else {
      const Component &component = top.left.type->components.base[top.component++];
      address_ = top.left.first + component.offset;
      return &component;
    }
  }
  return nullptr;
}

[[gnu::noinline]] void ComponentWalk::enter(Objects objects, void *block) {
  constexpr int64_t kLevelBytes = sizeof(Level);
  if (depth_ == capacity_) {
    capacity_ *= 4;
    char *larger = __davit_fortran_allocate(capacity_ * kLevelBytes);
    move_bytes(larger, deeper_, (depth_ - kUsualDepth) * kLevelBytes);
    free(deeper_);
    deeper_ = reinterpret_cast<Level *>(larger);
  }
  level(depth_++) = {objects, 0, block};
}

[[gnu::noinline]] void initialise(Objects objects) {
  ComponentWalk walk;
  const auto enter = [&](Objects inner) {
    for (const ProcedureComponent &procedure : inner.type->procedure_components)
      for (int64_t i = 0; i < inner.count; ++i)
        *reinterpret_cast<uint64_t *>(inner.first + i * inner.type->bytes + procedure.offset) =
            procedure.initial_value;
    walk.enter(inner);
  };
  enter(objects);
  while (const Component *component = walk.next()) {
    const DerivedType *type = component->derived.base;
    if (component->genre != Genre::Data)
      establish(walk.descriptor(), *component);
    if (component->initial_value)
      move_bytes(walk.address(), component->initial_value,
                 component->genre == Genre::Data ? component->count() * element_bytes_of(*component)
                                                 : walk.descriptor().own_bytes());
    else if (component->genre == Genre::Data && type && !type->needs_no_initialisation)
      enter({walk.address(), type, component->count()});
  }
}

[[gnu::noinline]] void duplicate_components(Objects objects, bool is_assignment) {
  ComponentWalk walk(objects);
  while (advance_to_allocated(walk)) {
    Descriptor &held = walk.descriptor();
    const char *original = held.base;
    if (const DerivedType *type = type_of(held); type && is_assignment)
      refuse_defined_assignment(*type, {});
    take_type(held, held);
    allocate(held);
    move_bytes(held.base, original, held.count() * held.element_bytes);
    if (const DerivedType *type = owning_type_of(held))
      walk.enter({held.base, type, held.count()});
  }
}

[[gnu::noinline]] void destroy(Objects objects) {
  ComponentWalk walk(objects);
  while (advance_to_allocated(walk)) {
    Descriptor &held = walk.descriptor();
    if (const DerivedType *type = owning_type_of(held)) {
      refuse_finalisation(*type, {});
      walk.enter({held.base, type, held.count()}, held.base);
    } else {
      free(held.base);
    }
    held.base = nullptr;
  }
}

[[gnu::noinline]] bool has_special_binding(const DerivedType &type, uint32_t bindings) {
  uint32_t found = type.special_binding_set;
  ComponentWalk walk({nullptr, &type});
  while (const Component *component = walk.next())
    if (const DerivedType *inner = component->derived.base;
        inner && component->genre == Genre::Data) {
      found |= inner->special_binding_set;
      walk.enter({nullptr, inner});
    }
  return found & bindings;
}

void refuse_finalisation(const DerivedType &type, Place place) {
  if (!type.needs_no_finalisation && has_special_binding(type, DerivedType::kFinalisers))
    crash("a GPU cannot call final procedures; keep objects of such types on the host", place);
}

void refuse_defined_assignment(const DerivedType &type, Place place) {
  if (!type.has_no_defined_assignment && has_special_binding(type, DerivedType::kAssignments))
    crash("a GPU cannot call the defined assignment of a component; assign each component", place);
}

extern "C" {

void DAVIT_FLANG(Initialize)(const Descriptor &array, const char *, int) {
  if (const DerivedType *type = type_of(array); type && !type->needs_no_initialisation)
    for_each_object(array, *type, [](Objects object) { initialise(object); });
}

/// For a private copy: allocates the components that the original has allocated.
void DAVIT_FLANG(InitializeClone)(const Descriptor &clone, const Descriptor &original, const char *,
                                  int) {
  if (const DerivedType *type = owning_type_of(clone)) {
    copy_elements(clone, original, clone.count());
    for_each_object(clone, *type, [](Objects object) { duplicate_components(object); });
  }
}

void DAVIT_FLANG(DestroyWithoutFinalization)(const Descriptor &array) {
  if (const DerivedType *type = owning_type_of(array))
    for_each_object(array, *type, [](Objects object) { destroy(object); });
}

void DAVIT_FLANG(Finalize)(const Descriptor &array, const char *file, int line) {
  if (const DerivedType *type = type_of(array))
    refuse_finalisation(*type, {file, line});
}

void DAVIT_FLANG(Destroy)(const Descriptor &array) {
  DAVIT_FLANG(Finalize)(array, nullptr, 0);
  DAVIT_FLANG(DestroyWithoutFinalization)(array);
}

bool DAVIT_FLANG(ClassIs)(const Descriptor &object, const DerivedType &type) {
  return extends(type_of(object), &type);
}

bool DAVIT_FLANG(SameTypeAs)(const Descriptor &a, const Descriptor &b) {
  return a.type == b.type && a.type != TypeCode::Unknown && type_of(a) == type_of(b);
}

bool DAVIT_FLANG(ExtendsTypeOf)(const Descriptor &object, const Descriptor &mold) {
  return mold.type == TypeCode::Unknown || DAVIT_FLANG(SameTypeAs)(object, mold) ||
         extends(type_of(object), type_of(mold));
}
}

} // namespace davit::fortran
