// A lock between any threads of a device.
//
// Threads that move in lock step cannot simply spin for one: the winner could not go on to release
// it. Either the losers yield, or the threads take turns in a loop around the whole locked section.
#pragma once

#include "deviceRTL/counters.h"

namespace davit {

/// How many neighbouring threads may move in lock step. SPIR-V does not say, so assume the most.
DAVIT_INLINE uint32_t lock_step_width() {
#ifdef __SPIRV__
  return 64;
#else
  return hardware::warp_size();
#endif
}

DAVIT_INLINE uint32_t turn_count() { return __davit_is_cpu_shape() ? 1 : lock_step_width(); }
DAVIT_INLINE uint32_t my_turn() { return linear_thread() % turn_count(); }

DAVIT_INLINE bool try_acquire(DeviceCounter *lock) {
  if (!change(*lock, 0, 1))
    return false;
  hardware::device_fence();
  return true;
}

DAVIT_INLINE void acquire_in_turn(DeviceCounter *lock) {
  for (uint32_t attempts = 0; !try_acquire(lock); ++attempts) {
    hardware::back_off(attempts);
    __davit_yield_if_scheduled();
  }
}

DAVIT_INLINE void release(DeviceCounter *lock) {
  hardware::device_fence();
  write(*lock, 0);
}

} // namespace davit
