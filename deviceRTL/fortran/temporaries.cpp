// Storage that grows: for array constructors, and for the values that `forall` and `where` save.
#include "deviceRTL/fortran/derived_types.h"

namespace davit::fortran {
namespace {

char *grown(void *block, int64_t used_bytes, int64_t bytes) {
  char *larger = __davit_fortran_allocate(bytes);
  move_bytes(larger, block, used_bytes);
  free(block);
  return larger;
}

/// Lives in 80 bytes of the caller's. The array starts with its final extent, if that is known.
struct Constructor {
  Descriptor *array;
  int64_t count;
  int64_t capacity;
  bool takes_length;

  void append(Cursor values, int64_t added) {
    const int64_t bytes = array->element_bytes;
    if (!array->base || count + added > capacity) {
      const int64_t extent = array->dim(0).extent;
      capacity = count + added <= extent ? extent : 2 * (count + added);
      array->base = grown(array->base, count * bytes, capacity * bytes);
    }
    char *end = array->base + count * bytes;
    copy_elements({end, bytes}, values, added);
    if (const DerivedType *type = owning_type_of(*array))
      duplicate_components({end, type, added});
    count += added;
    array->dim(0) = {1, max(array->dim(0).extent, count), bytes};
  }
};

struct SavedList {
  Descriptor **items;
  int64_t count;
  int64_t capacity;

  static SavedList *make() {
    auto *list = reinterpret_cast<SavedList *>(__davit_fortran_allocate(sizeof(SavedList)));
    *list = {};
    return list;
  }

  Descriptor &push(const Descriptor &descriptor) {
    constexpr int64_t kItemBytes = sizeof(void *);
    if (count == capacity) {
      capacity = 2 * capacity + 8;
      items = reinterpret_cast<Descriptor **>(
          grown(static_cast<void *>(items), count * kItemBytes, capacity * kItemBytes));
    }
    auto *copy = reinterpret_cast<Descriptor *>(__davit_fortran_allocate(descriptor.own_bytes()));
    move_bytes(copy, &descriptor, descriptor.own_bytes());
    return *(items[count++] = copy);
  }

  void read(int64_t index, Descriptor &result) const {
    move_bytes(&result, items[index], items[index]->own_bytes());
  }

  void dispose() {
    for (int64_t i = 0; i < count; ++i)
      free(items[i]);
    free(static_cast<void *>(items));
    free(this);
  }
};

} // namespace

extern "C" {

void DAVIT_FLANG(InitArrayConstructorVector)(Constructor &constructor, Descriptor &array,
                                             bool takes_length, const char *, int) {
  constructor = {&array, 0, array.base ? array.count() : 0, takes_length};
}

void DAVIT_FLANG(PushArrayConstructorValue)(Constructor &constructor, const Descriptor &values) {
  if (constructor.takes_length && !constructor.array->base)
    constructor.array->element_bytes = values.element_bytes;
  constructor.append(values, values.count());
}

void DAVIT_FLANG(PushArrayConstructorSimpleScalar)(Constructor &constructor, char *value) {
  constructor.append({value, constructor.array->element_bytes}, 1);
}

SavedList *DAVIT_FLANG(CreateDescriptorStack)(const char *, int) { return SavedList::make(); }
SavedList *DAVIT_FLANG(CreateValueStack)(const char *, int) { return SavedList::make(); }

void DAVIT_FLANG(PushDescriptor)(SavedList &list, const Descriptor &variable) {
  list.push(variable);
}

void DAVIT_FLANG(PushValue)(SavedList &list, const Descriptor &value) {
  Descriptor &copy = list.push(value);
  allocate(copy);
  copy_elements(copy, value, copy.count());
  duplicate_components(copy);
}

void DAVIT_FLANG(DescriptorAt)(const SavedList &list, int64_t index, Descriptor &result) {
  list.read(index, result);
}

void DAVIT_FLANG(ValueAt)(const SavedList &list, int64_t index, Descriptor &result) {
  list.read(index, result);
}

void DAVIT_FLANG(DestroyDescriptorStack)(SavedList &list) { list.dispose(); }

void DAVIT_FLANG(DestroyValueStack)(SavedList &list) {
  for (int64_t i = 0; i < list.count; ++i)
    deallocate(*list.items[i]);
  list.dispose();
}
}

} // namespace davit::fortran
