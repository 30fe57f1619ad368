#include "libomptarget/mapping/map_list.h"

#include "libomptarget/support/source_text.h"

#include <cstring>

namespace davit {
namespace {

using Role = MapItem::Role;

uintptr_t read_pointer(uintptr_t address) {
  uintptr_t value = 0;
  std::memcpy(&value, reinterpret_cast<const void *>(address), sizeof value);
  return value;
}

Role role_of(uint64_t type, int64_t size) {
  constexpr uint64_t kCapture = map::kPointerAndObject | map::kLiteral | map::kImplicit;
  if (type & (map::kLiteral | map::kPrivate | map::kAttach | map::kStrided)) {
    if ((type & kCapture) == kCapture)
      return Role::Capture;
    if (type & map::kLiteral)
      return Role::Literal;
    if (type & map::kPrivate)
      return Role::Private;
    return type & map::kAttach ? Role::Attach : Role::Strided;
  }
  const bool only_asks = (type & map::kReturnAddress) && size == 0;
  return only_asks ? Role::Address : Role::Storage;
}

[[gnu::always_inline]] inline MapItem make_item(void *base, void *begin, int64_t size, int64_t type,
                                                const char *name, int32_t position) {
  MapItem item{.begin = reinterpret_cast<uintptr_t>(begin),
               .size = static_cast<uint64_t>(size),
               .type = static_cast<uint64_t>(type),
               .base = reinterpret_cast<uintptr_t>(base),
               .name = name,
               .position = position,
               .role = role_of(static_cast<uint64_t>(type), size)};
  if (item.has(map::kPointerAndObject | map::kAttach)) {
    item.pointer = item.base;
    item.base = read_pointer(item.pointer);
  }
  item.device_base = item.base;
  return item;
}

// Clang 19, and mappers in Clang 22, give an object and its base pointer as one item. Split, it
// looks like the two items that Clang 22 gives otherwise.
void append(MapList &items, const MapItem &item) {
  items.push_back(item);
  if (item.role != Role::Storage || !item.has(map::kPointerAndObject)) [[likely]]
    return;
  MapItem &attach = items.emplace_back(item);
  attach.role = Role::Attach;
  attach.size = sizeof(void *);
  attach.type = map::kAlways;
  attach.position = -1;
}

// For a member that is a reference, Clang 22 gives the struct's address where the member's belongs.
// The member is then found by what it holds. False if the item is not such a one.
bool append_reference_member(MapList &items, MapItem item, const MapArrays &arrays) {
  const uint64_t parent = item.type >> map::kMemberOfShift;
  if (item.role != Role::Storage || parent == 0 || parent > static_cast<uint64_t>(item.position) ||
      item.pointer != reinterpret_cast<uintptr_t>(arrays.bases[parent - 1]) ||
      item.base == item.begin || expression_of(item.name).ends_with(']'))
    return false;
  const auto begin = reinterpret_cast<uintptr_t>(arrays.begins[parent - 1]);
  const uintptr_t end = begin + static_cast<uint64_t>(arrays.sizes[parent - 1]);
  const size_t count_before = items.size();
  item.base = item.device_base = item.begin;
  for (item.pointer = begin + -begin % sizeof(void *); item.pointer + sizeof(void *) <= end;
       item.pointer += sizeof(void *))
    if (read_pointer(item.pointer) == item.begin)
      append(items, item);
  return items.size() > count_before;
}

} // namespace

void MapperExpansion::add(void *base, void *begin, int64_t size, int64_t type, const char *name) {
  MapItem part = make_item(base, begin, size, type, name ? name : clause_.name, -1);
  // A mapper applies the clause's map type, but drops its modifiers.
  part.type |= clause_.type & (map::kAlways | map::kDelete | map::kClose | map::kHold);
  part.type &= ~(map::kKernelArgument | map::kReturnAddress);
  if (part.begin - clause_.begin < clause_.size)
    part.type |= clause_.type & map::kPresent;
  append(items_, part);
  ++count_;
}

void read_map_list(const MapArrays &arrays, MapList &items) {
  for (int32_t i = 0; i < arrays.count; ++i) {
    const char *name = arrays.names ? arrays.names[i] : nullptr;
    MapItem item =
        make_item(arrays.bases[i], arrays.begins[i], arrays.sizes[i], arrays.types[i], name, i);
    const Mapper mapper = arrays.mappers ? arrays.mappers[i] : nullptr;
    if (mapper && item.role == Role::Storage && item.size > 0) [[unlikely]] {
      MapperExpansion expansion(items, item);
      mapper(&expansion, arrays.bases[i], arrays.begins[i], arrays.sizes[i], arrays.types[i], name);
      item.role = Role::Address;
      item.type &= ~map::kPresent;
    }
    if (!item.has(map::kPointerAndObject) || !append_reference_member(items, item, arrays))
      append(items, item);
  }
}

} // namespace davit
