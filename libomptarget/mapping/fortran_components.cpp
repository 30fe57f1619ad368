#include "libomptarget/mapping/fortran_components.h"

namespace davit {
namespace {

using namespace fortran;

void add_allocatable_or_pointer(MapperExpansion &expansion, char *address,
                                const Component &component, uint64_t map_type) {
  const auto &head = *reinterpret_cast<const DescriptorHead *>(address);
  const std::span dimensions(reinterpret_cast<const Dimension *>(&head + 1), component.rank);
  const bool is_owned = component.genre == Component::Genre::Allocatable;
  if (!is_owned && !head.base)
    return;
  expansion.add(address, address, static_cast<int64_t>(sizeof head + dimensions.size_bytes()),
                map::kTo | map::kAlways | map::kImplicit, nullptr);
  if (!head.base)
    return;
  int64_t bytes = is_owned ? head.element_bytes : 0;
  for (const Dimension &dimension : dimensions)
    bytes *= std::max<int64_t>(dimension.extent, 0);
  expansion.add(address, head.base, bytes, static_cast<int64_t>(map_type | map::kPointerAndObject),
                nullptr);
  if (const DerivedType *type = component.derived.base;
      type && !type->needs_no_destruction && type->bytes == head.element_bytes)
    add_fortran_components(expansion, {head.base, static_cast<size_t>(bytes)}, *type, map_type);
}

} // namespace

void add_fortran_components(MapperExpansion &expansion, std::span<char> objects,
                            const DerivedType &type, uint64_t map_type) {
  const auto bytes = static_cast<size_t>(type.bytes);
  map_type &= map::kTo | map::kFrom | map::kImplicit;
  for (size_t start = 0; bytes > 0 && start + bytes <= objects.size(); start += bytes)
    for (const Component &component : type.components) {
      char *address = &objects[start] + component.offset;
      if (component.genre != Component::Genre::Data)
        add_allocatable_or_pointer(expansion, address, component, map_type);
      else if (const DerivedType *inner = component.derived.base)
        add_fortran_components(expansion,
                               {address, static_cast<size_t>(inner->bytes * component.count())},
                               *inner, map_type);
    }
}

} // namespace davit
