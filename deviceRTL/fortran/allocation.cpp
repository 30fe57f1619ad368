// `allocate`, `deallocate` and `move_alloc`, which are the same for allocatables and pointers.
#include "deviceRTL/fortran/derived_types.h"

namespace davit::fortran {
namespace {

/// What `stat=` gets from Flang's runtime.
constexpr int kNotAllocated = 11, kAlreadyAllocated = 12, kNoMemory = 19, kSameAllocatable = 109;

/// What a statement does with an error.
struct Handler {
  bool has_stat;
  const Descriptor *message;
  Place place;

  int report(int stat, const char *text) const {
    if (!has_stat)
      crash(text, place);
    int64_t length = 0;
    while (text[length])
      ++length;
    if (message && message->base)
      write_text(message->base, message->element_bytes, {text, length});
    return stat;
  }
};

/// An allocatable that is allocated stays as it is, so that `allocate` can report it.
bool is_taken(const Descriptor &object) {
  return object.attribute == Attribute::Allocatable && object.base;
}

int allocate_undefined(Descriptor &object, const Handler &handler) {
  if (is_taken(object))
    return handler.report(kAlreadyAllocated, "the object of `allocate` is already allocated");
  object.element_bytes = max<int64_t>(object.element_bytes, 0);
  object.base = static_cast<char *>(malloc(max<int64_t>(object.pack_strides(), 1)));
  return object.base ? 0 : handler.report(kNoMemory, kHeapIsFull);
}

int allocate_initialised(Descriptor &object, const Handler &handler) {
  const int stat = allocate_undefined(object, handler);
  if (const DerivedType *type = type_of(object);
      stat == 0 && type && !type->needs_no_initialisation)
    initialise({object.base, type, object.count()});
  return stat;
}

int allocate_copy(Descriptor &object, const Descriptor &source, const Handler &handler) {
  if (const int stat = allocate_undefined(object, handler))
    return stat;
  if (source.rank != 0 && source.count() != object.count())
    crash("the object of `allocate` and its source have different sizes", handler.place);
  copy_elements(object, source, object.count());
  duplicate_components(object);
  return 0;
}

int release(Descriptor &object, const Handler &handler) {
  if (!object.base)
    return handler.report(kNotAllocated, "the object of `deallocate` is not allocated");
  if (const DerivedType *type = type_of(object))
    refuse_finalisation(*type, handler.place);
  deallocate(object);
  return 0;
}

int release_polymorphic(Descriptor &object, const DerivedType *declared, const Handler &handler) {
  const int stat = release(object, handler);
  if (stat == 0 && object.has_addendum())
    set_type(object, declared);
  return stat;
}

void set_bounds(Descriptor &object, int dimension, int64_t lower, int64_t upper) {
  if (!is_taken(object))
    object.set_extent(dimension, upper - lower + 1, lower);
}

void apply_mold(Descriptor &object, const Descriptor &mold, int rank) {
  if (is_taken(object))
    return;
  // A length of 0 stands for a deferred one.
  const int64_t own_length = object.letter_bytes() ? object.element_bytes : 0;
  object.establish(mold.type, 0, rank, object.attribute);
  take_type(object, mold);
  if (own_length > 0 && !object.has_addendum())
    object.element_bytes = own_length;
  for (int i = 0; i < min<int>(rank, mold.rank); ++i)
    object.set_extent(i, mold.dim(i).extent, mold.dim(i).lower);
}

void prepare(Descriptor &object, Attribute use, Category category, int kind, int64_t length,
             int rank) {
  object.establish(type_code(category, kind), value_bytes(category, kind) * length, rank, use);
}

void prepare(Descriptor &object, Attribute use, const DerivedType &type, int rank) {
  object.flags |= Descriptor::kHasAddendum;
  object.establish(TypeCode::Derived, 0, rank, use);
  set_type(object, &type);
}

} // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): these are parameter lists.
#define DAVIT_HANDLER bool has_stat, const Descriptor *message, const char *file, int line
#define DAVIT_STATEMENTS(Kind)                                                                     \
  void DAVIT_FLANG(Kind##SetBounds)(Descriptor & object, int dimension, int64_t lower,             \
                                    int64_t upper) {                                               \
    set_bounds(object, dimension, lower, upper);                                                   \
  }                                                                                                \
  void DAVIT_FLANG(Kind##ApplyMold)(Descriptor & object, const Descriptor &mold, int rank) {       \
    apply_mold(object, mold, rank);                                                                \
  }                                                                                                \
  int DAVIT_FLANG(Kind##AllocateSource)(Descriptor & object, const Descriptor &source,             \
                                        DAVIT_HANDLER) {                                           \
    return allocate_copy(object, source, {has_stat, message, {file, line}});                       \
  }                                                                                                \
  int DAVIT_FLANG(Kind##Deallocate)(Descriptor & object, DAVIT_HANDLER) {                          \
    return release(object, {has_stat, message, {file, line}});                                     \
  }                                                                                                \
  int DAVIT_FLANG(Kind##DeallocatePolymorphic)(Descriptor & object, const DerivedType *declared,   \
                                               DAVIT_HANDLER) {                                    \
    return release_polymorphic(object, declared, {has_stat, message, {file, line}});               \
  }
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

DAVIT_STATEMENTS(Allocatable)
DAVIT_STATEMENTS(Pointer)

int DAVIT_FLANG(AllocatableAllocate)(Descriptor &object, void * /*stream*/, DAVIT_HANDLER,
                                     void * /*memcpy*/) {
  return allocate_initialised(object, {has_stat, message, {file, line}});
}

int DAVIT_FLANG(PointerAllocate)(Descriptor &object, DAVIT_HANDLER, void * /*memcpy*/) {
  return allocate_initialised(object, {has_stat, message, {file, line}});
}

void DAVIT_FLANG(AllocatableInitIntrinsicForAllocate)(Descriptor &object, int category, int kind,
                                                      int rank, int /*corank*/) {
  if (!object.base)
    prepare(object, Attribute::Allocatable, static_cast<Category>(category), kind, 1, rank);
}

void DAVIT_FLANG(AllocatableInitCharacterForAllocate)(Descriptor &object, int64_t length, int kind,
                                                      int rank, int /*corank*/) {
  if (!object.base)
    prepare(object, Attribute::Allocatable, Category::Character, kind, length, rank);
}

void DAVIT_FLANG(AllocatableInitDerivedForAllocate)(Descriptor &object, const DerivedType &type,
                                                    int rank, int /*corank*/) {
  if (!object.base)
    prepare(object, Attribute::Allocatable, type, rank);
}

void DAVIT_FLANG(PointerNullifyIntrinsic)(Descriptor &object, int category, int kind, int rank,
                                          int /*corank*/) {
  prepare(object, Attribute::Pointer, static_cast<Category>(category), kind, 1, rank);
}

void DAVIT_FLANG(PointerNullifyCharacter)(Descriptor &object, int64_t length, int kind, int rank,
                                          int /*corank*/) {
  prepare(object, Attribute::Pointer, Category::Character, kind, length, rank);
}

void DAVIT_FLANG(PointerNullifyDerived)(Descriptor &object, const DerivedType &type, int rank,
                                        int /*corank*/) {
  prepare(object, Attribute::Pointer, type, rank);
}

/// `declared` is the type of `from` if that is polymorphic.
int DAVIT_FLANG(MoveAlloc)(Descriptor &to, Descriptor &from, const DerivedType *declared,
                           DAVIT_HANDLER) {
  const Handler handler{has_stat, message, {file, line}};
  if (from.base && from.base == to.base)
    return handler.report(kSameAllocatable, "both arguments of move_alloc are the same");
  if (to.base)
    release(to, handler);
  if (!from.base)
    return 0;
  take_type(to, from);
  for (int i = 0; i < from.rank; ++i)
    to.dim(i) = from.dim(i);
  to.base = from.base;
  from.base = nullptr;
  if (declared || (from.has_addendum() && from.type != TypeCode::Derived))
    set_type(from, declared);
  return 0;
}
}

} // namespace davit::fortran
