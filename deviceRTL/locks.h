// A lock between any threads of a device.
//
// Threads that move in lock step must not contend for one: the winner could not go on to release
// it while the others spin. So they take turns, in a loop around the whole locked section.
#pragma once

#include "deviceRTL/thread.h"

namespace davit {

/// How many neighbouring threads may move in lock step. SPIR-V does not say, so assume the most.
DAVIT_INLINE uint32_t lock_step_width() {
  return hardware::warp_size() > 1 ? hardware::warp_size() : 64;
}

DAVIT_INLINE uint32_t linear_thread() {
  using namespace hardware;
  return thread_id(0) +
         hardware::group_size(0) * (thread_id(1) + hardware::group_size(1) * thread_id(2));
}

DAVIT_INLINE uint32_t turn_count() { return __davit_is_cpu_shape() ? 1 : lock_step_width(); }
DAVIT_INLINE uint32_t my_turn() { return linear_thread() % turn_count(); }

DAVIT_INLINE bool try_acquire(uint32_t *lock) {
  if (__scoped_atomic_exchange_n(lock, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE) != 0)
    return false;
  hardware::device_fence();
  return true;
}

DAVIT_INLINE void acquire(uint32_t *lock) {
  while (!try_acquire(lock))
    hardware::pause();
}

DAVIT_INLINE void release(uint32_t *lock) {
  hardware::device_fence();
  __scoped_atomic_store_n(lock, 0, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

} // namespace davit
