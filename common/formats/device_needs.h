// What code may need of a device, and how a user is told that it is missing.
#pragma once

#include <davit/plugin.h>

#include <cstdint>

namespace davit {

struct DeviceNeed {
  uint32_t flag;
  const char *name;
  const char *remedy;
};

inline constexpr DeviceNeed kDeviceNeeds[] = {
    {DAVIT_DEVICE_FP64, "double precision (fp64)",
     "use float there, with literals such as 1.0f, set NEO_FP64_EMULATION=1 on an Intel Arc "
     "A-series GPU (slow)"},
    {DAVIT_DEVICE_FP16, "half precision (fp16)", "use float there"},
    {DAVIT_DEVICE_INT64_ATOMICS, "64-bit atomics", "use 32-bit types in its atomic operations"},
    {DAVIT_DEVICE_NO_GENERIC_POINTERS, "the generic address space",
     "link the program again with this Davit"},
    {DAVIT_DEVICE_NO_FENCES, "memory fences",
     "do without locks, critical, flush, ordered atomics and the heap there"},
    {DAVIT_DEVICE_SUB_GROUPS, "sub-group shuffles", "do without ompx_shfl and ompx_ballot there"},
    {DAVIT_DEVICE_CLOCK, "a clock", "call omp_get_wtime on the host"}};

/// Those of `needs` that a device with these flags does not meet. A need for what is there by
/// default is written as the flag which says that it is not.
constexpr uint32_t unmet_needs(uint32_t needs, uint32_t device_flags) {
  return needs & ~(device_flags ^ (DAVIT_DEVICE_NO_GENERIC_POINTERS | DAVIT_DEVICE_NO_FENCES));
}

/// The first of them, or null.
constexpr const DeviceNeed *first_unmet_need(uint32_t needs, uint32_t device_flags) {
  for (const DeviceNeed &need : kDeviceNeeds)
    if (unmet_needs(needs, device_flags) & need.flag)
      return &need;
  return nullptr;
}

} // namespace davit
