// The parts of `davit-run --check`. They look at device memory directly, between operations.
#pragma once

#include "libomptarget/device/events.h"
#include "libomptarget/observers/findings.h"

#include <optional>

namespace davit {

/// Stray pointers, writes out of bounds, and what is still live at exit.
Observer &make_mistake_checker(Findings &findings);
/// Copies that moved what was there already.
Observer &make_copy_checker(Findings &findings);

uint64_t hash_host_memory(const void *memory, uint64_t size);
/// Equal to the above for equal bytes. Nothing if the device cannot be read.
std::optional<uint64_t> hash_device_memory(Device &device, uintptr_t address, uint64_t size);

} // namespace davit
