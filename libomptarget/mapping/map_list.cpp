#include "libomptarget/mapping/map_list.h"

#include "common/abi/map_hints.h"
#include "libomptarget/mapping/fortran_components.h"
#include "libomptarget/mapping/lambdas.h"

namespace davit {
namespace {

using Role = MapItem::Role;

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
  if (item.has(map::kPointerAndObject | map::kAttach) && item.role != Role::Capture) {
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

/// Whether one of the struct's member items maps this field, or has it as its base pointer.
bool is_claimed(uintptr_t field, uint64_t parent, const MapArrays &arrays) {
  for (int32_t i = 0; i < arrays.count; ++i)
    if (static_cast<uint64_t>(arrays.types[i]) >> map::kMemberOfShift == parent &&
        (reinterpret_cast<uintptr_t>(arrays.bases[i]) == field ||
         field - reinterpret_cast<uintptr_t>(arrays.begins[i]) <
             static_cast<uint64_t>(arrays.sizes[i])))
      return true;
  return false;
}

// For a member that is a reference, Clang 22 gives the struct's address where the member's belongs.
// The member is then found by what it holds. False if the item is not such a one.
bool append_reference_member(MapList &items, MapItem item, const MapArrays &arrays) {
  const uint64_t parent = item.type >> map::kMemberOfShift;
  if (item.role != Role::Storage || parent == 0 || parent > static_cast<uint64_t>(item.position) ||
      item.pointer != reinterpret_cast<uintptr_t>(arrays.bases[parent - 1]) ||
      item.base == item.begin)
    return false;
  const auto begin = reinterpret_cast<uintptr_t>(arrays.begins[parent - 1]);
  const uintptr_t end = begin + static_cast<uint64_t>(arrays.sizes[parent - 1]);
  // A section of a struct's first member looks the same, if another member points at its start.
  constexpr uint64_t kFarthestSection = uint64_t{1} << 40;
  const bool may_be_section = item.pointer == begin && item.begin - item.base < kFarthestSection;
  const size_t count_before = items.size();
  item.base = item.device_base = item.begin;
  for (item.pointer = begin + -begin % sizeof(void *); item.pointer + sizeof(void *) <= end;
       item.pointer += sizeof(void *))
    if (read_pointer(item.pointer) == item.begin &&
        !(may_be_section && is_claimed(item.pointer, parent, arrays)))
      append(items, item);
  return items.size() > count_before;
}

/// False if the item is not a hint, but a stray pointer.
bool read_hint(const MapItem &item, MapList &items, MapListExtras &extras) {
  const uint64_t value = hint_value(item.begin);
  switch (hint_kind(item.begin)) {
  case MapHint::Dimension:
    items.back().role = Role::Strided;
    items.back().type |= map::kStrided;
    return true;
  case MapHint::Struct: {
    const uint64_t member = item.size >> 32;
    extras.structs.push_back(
        {{value, value + static_cast<uint32_t>(item.size)}, member ? value + member - 1 : 0});
    return true;
  }
  case MapHint::Constant:
    extras.constants.push_back(value);
    return true;
  }
  return false;
}

bool may_be_hint(uintptr_t begin, uint64_t type) {
  return static_cast<intptr_t>(begin) < 0 && (type & ~(map::kTo | map::kFrom | map::kPresent)) == 0;
}

[[gnu::always_inline]] inline MapItem item_at(const MapArrays &arrays, int32_t i) {
  return make_item(arrays.bases[i], arrays.begins[i], arrays.sizes[i], arrays.types[i],
                   arrays.names ? arrays.names[i] : nullptr, i);
}

[[gnu::noinline]] void read_unusual_item(const MapArrays &arrays, int32_t i, MapList &items,
                                         MapListExtras &extras) {
  MapItem item = item_at(arrays, i);
  if (may_be_hint(item.begin, item.type) && i > 0 && read_hint(item, items, extras))
    return;
  if (item.role == Role::Capture) {
    extras.has_captures = true;
    return append_capture(items, item);
  }
  const Mapper mapper = arrays.mappers ? arrays.mappers[i] : nullptr;
  if (mapper && item.role == Role::Storage && item.size > 0 && !is_dimension(arrays, i + 1)) {
    expand_mapper(mapper, item, items);
    item.role = Role::Address;
    item.type &= ~map::kPresent;
  }
  if (!item.has(map::kPointerAndObject) || !append_reference_member(items, item, arrays))
    append(items, item);
}

} // namespace

bool is_dimension(const MapArrays &arrays, int32_t position) {
  if (position >= arrays.count)
    return false;
  const auto begin = reinterpret_cast<uintptr_t>(arrays.begins[position]);
  return may_be_hint(begin, arrays.types[position]) && hint_kind(begin) == MapHint::Dimension;
}

MapItem attach_item(uintptr_t pointer, const char *name) {
  const uintptr_t value = read_pointer(pointer);
  return {.begin = value,
          .size = sizeof(void *),
          .base = value,
          .pointer = pointer,
          .name = name,
          .device_base = value,
          .position = -1,
          .role = Role::Attach};
}

void expand_mapper(Mapper mapper, const MapItem &item, MapList &items) {
  MapperExpansion expansion(items, item);
  auto *base =
      reinterpret_cast<void *>(item.has(map::kPointerAndObject) ? item.pointer : item.base);
  auto *begin = reinterpret_cast<char *>(item.begin);
  const auto size = static_cast<int64_t>(item.size);
  const auto type = static_cast<int64_t>(item.type);
  if (const auto address = reinterpret_cast<uintptr_t>(mapper); address & kMapperIsFortranType)
    add_fortran_objects(
        expansion, base, begin, size, type, item.name,
        reinterpret_cast<const fortran::DerivedType *>(address & ~kMapperIsFortranType));
  else
    mapper(&expansion, base, begin, size, type, item.name);
}

void MapperExpansion::add(void *base, void *begin, int64_t size, int64_t type, const char *name) {
  MapItem part = make_item(base, begin, size, type, name ? name : clause_.name, -1);
  // Only Flang's own mappers have both.
  if (part.has(map::kAlways) && part.has(map::kImplicit) && !part.has(map::kFrom))
    part.type |= kMapIsDescriptor;
  // A mapper applies the clause's map type, but drops its modifiers.
  part.type |= clause_.type & (map::kAlways | map::kDelete | map::kClose | map::kHold);
  part.type &= ~(map::kKernelArgument | map::kReturnAddress);
  if (part.begin - clause_.begin < clause_.size)
    part.type |= clause_.type & map::kPresent;
  append(items_, part);
  ++count_;
}

void read_map_list(const MapArrays &arrays, MapList &items, MapListExtras &extras) {
  for (int32_t i = 0; i < arrays.count; ++i) {
    const bool is_plain = !(arrays.types[i] & map::kPointerAndObject) &&
                          reinterpret_cast<intptr_t>(arrays.begins[i]) >= 0 &&
                          !(arrays.mappers && arrays.mappers[i]);
    if (is_plain) [[likely]] {
      MapItem &item = items.emplace_back(); // Made in place, which saves a stalled copy.
      item = item_at(arrays, i);
    } else {
      read_unusual_item(arrays, i, items, extras);
    }
  }
}

} // namespace davit
