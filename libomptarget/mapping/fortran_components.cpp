#include "libomptarget/mapping/fortran_components.h"

#include "common/abi/map_hints.h"

#include <span>

namespace davit {
namespace {

using namespace fortran;

/// Adds all that an allocatable or a pointer holds, whatever its dynamic type and length.
void add_target(MapperExpansion &expansion, DescriptorHead &descriptor, int64_t map_type) {
  int64_t bytes = descriptor.element_bytes;
  for (const Dimension &dimension :
       std::span(reinterpret_cast<const Dimension *>(&descriptor + 1), descriptor.rank))
    bytes *= std::max<int64_t>(dimension.extent, 0);
  const DerivedType *type = dynamic_type_of(descriptor);
  add_fortran_objects(expansion, &descriptor, descriptor.base, bytes, map_type, nullptr,
                      type && !type->needs_no_destruction ? type : nullptr);
}

void add_allocatable_or_pointer(MapperExpansion &expansion, char *address,
                                const Component &component, int64_t map_type) {
  auto &head = *reinterpret_cast<DescriptorHead *>(address);
  const bool is_owned = component.genre == Component::Genre::Allocatable;
  // A pointer has no value on the device unless its object is copied there.
  if (!is_owned && (!head.base || !(map_type & map::kTo)))
    return;
  const bool has_addendum = head.flags & DescriptorHead::kHasAddendum;
  const size_t bytes =
      sizeof head + (component.rank * sizeof(Dimension)) + (has_addendum ? sizeof(void *) : 0);
  expansion.add(address, address, static_cast<int64_t>(bytes),
                map::kTo | map::kAlways | map::kImplicit, nullptr);
  map_type |= map::kPointerAndObject;
  if (!is_owned)
    expansion.add(address, head.base, 0, map_type, nullptr);
  else if (head.base)
    add_target(expansion, head, map_type);
}

void add_components(MapperExpansion &expansion, std::span<char> objects, const DerivedType &type,
                    int64_t map_type) {
  const auto bytes = static_cast<size_t>(type.bytes);
  for (size_t start = 0; bytes > 0 && start + bytes <= objects.size(); start += bytes)
    for (const Component &component : type.components) {
      char *address = &objects[start] + component.offset;
      if (component.genre != Component::Genre::Data)
        add_allocatable_or_pointer(expansion, address, component, map_type);
      else if (const DerivedType *inner = component.derived.base)
        add_components(expansion, {address, static_cast<size_t>(inner->bytes * component.count())},
                       *inner, map_type);
    }
}

} // namespace

void add_fortran_objects(MapperExpansion &expansion, void *base, char *begin, int64_t size,
                         int64_t map_type, const char *name, const DerivedType *type) {
  constexpr int64_t kInherited = map::kTo | map::kFrom | map::kImplicit;
  expansion.add(base, begin, size, map_type, name);
  if (type)
    add_components(expansion, {begin, static_cast<size_t>(size)}, *type, map_type & kInherited);
}

void add_fortran_component(MapperExpansion &expansion, DescriptorHead &descriptor, void *begin,
                           int64_t size, int64_t map_type, const char *name, Mapper mapper,
                           int64_t declared_bytes) {
  // The mappers that a program declares have no implicit items.
  if (descriptor.attribute == Attribute::Pointer && (map_type & map::kImplicit) &&
      expansion.clause().has(kMapOnlyAttaches))
    expansion.add(&descriptor, descriptor.base, sizeof(void *), map::kAttach, name);
  else if (descriptor.base && descriptor.element_bytes != declared_bytes)
    add_target(expansion, descriptor, map_type);
  else if (mapper)
    mapper(&expansion, &descriptor, begin, size, map_type, name);
  else
    expansion.add(&descriptor, begin, size, map_type, name);
}

} // namespace davit
