// Checks what a specialised variant of a kernel assumes: see common/abi/launch_facts.h.
#pragma once

#include "common/abi/launch_facts.h"
#include "libomptarget/device/geometry.h"
#include "libomptarget/device/map_item.h"
#include "libomptarget/device/memory.h"

#include <span>

namespace davit {

// Each gives null if the assumption holds, and otherwise says why it may not.

/// `arguments` has the list item of each capture.
const char *obstacle_to_arrays(std::span<const ArrayUse> arrays,
                               std::span<const MapItem *const> arguments, DeviceMemory &memory);
const char *obstacle_to_single_pass(const KernelTraits &traits, const Geometry &geometry,
                                    uint64_t iterations);

} // namespace davit
