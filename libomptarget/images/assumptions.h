// Checks what a specialised variant of a kernel assumes: see common/abi/launch_facts.h.
#pragma once

#include "common/abi/launch_facts.h"
#include "libomptarget/images/loaded_image.h"

#include <span>

namespace davit {

// Each gives null if the assumption holds, and otherwise says why it may not.

const char *obstacle_to_arrays(std::span<const ArrayUse> arrays, const KernelCall &call,
                               DeviceMemory &memory);
const char *obstacle_to_single_pass(const KernelTraits &traits, const Geometry &geometry,
                                    uint64_t iterations);

} // namespace davit
