#include "libomptarget/mapping/lambdas.h"

#include <algorithm>

namespace davit {

using Role = MapItem::Role;

void append_capture(MapList &items, MapItem capture) {
  capture.pointer = capture.base;
  // For `this`, Clang gives the closure's field in place of what that points at. For `*this` it
  // gives the same, though the field is then the object, which changes only if it starts with a
  // pointer to mapped data.
  const bool is_this = capture.begin == capture.pointer;
  const auto holds_it = [&](const MapItem &closure) {
    return (closure.role == Role::Private || closure.role == Role::Storage) &&
           closure.begin <= capture.pointer &&
           capture.pointer + sizeof(void *) <= closure.begin + closure.size;
  };
  if (is_this && (capture.pointer % alignof(void *) != 0 || std::ranges::none_of(items, holds_it)))
    return;
  capture.base = capture.device_base = read_pointer(capture.pointer);
  if (is_this) {
    capture.begin = capture.base;
    capture.size = 0;
  }
  items.push_back(capture);
}

void map_captured_variables(MapList &items, DeviceMemory &memory) {
  for (size_t i = 0; i < items.size(); ++i) {
    const MapItem capture = items[i];
    const auto provides = [&](const MapItem &other) {
      return (other.role == Role::Private || other.role == Role::Storage) && other.size > 0 &&
             other.begin < capture.begin + capture.size && capture.begin < other.begin + other.size;
    };
    if (capture.role != Role::Capture || capture.size == 0 ||
        std::ranges::any_of(items, provides) ||
        memory.owns(reinterpret_cast<const void *>(capture.begin)))
      continue;
    items.push_back({.begin = capture.begin,
                     .size = capture.size,
                     .type = map::kTo | map::kFrom | map::kImplicit,
                     .base = capture.begin,
                     .name = capture.name,
                     .position = -1,
                     .role = Role::Storage});
    // Its type is not known, so it counts as a pointer if it points at mapped data.
    if (capture.size == sizeof(void *) && capture.begin % alignof(void *) == 0)
      items.push_back(attach_item(capture.begin, capture.name));
  }
}

} // namespace davit
