// What a lambda that a region uses has captured: pointers, references and `this`.
#pragma once

#include "libomptarget/device/memory.h"
#include "libomptarget/mapping/map_list.h"

namespace davit {

/// `capture` is as Clang gave it, and `items` has its closure already.
void append_capture(MapList &items, MapItem capture);

/// Maps the variables that were captured by reference, unless the list provides for them.
void map_captured_variables(MapList &items, DeviceMemory &memory);

} // namespace davit
