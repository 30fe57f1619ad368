// The lock routines of omp.h.
#include "deviceRTL/locks.h"

namespace davit {
namespace {

/// Fits omp_nest_lock_t.
struct NestLock {
  DeviceCounter owner; ///< Its thread, or 0.
  uint16_t task;       ///< Which of that thread's tasks.
  uint16_t depth;
};

DAVIT_INLINE uint32_t lock_owner() { return team_number() * kMaxTeamSize + linear_thread() + 1; }

DAVIT_INLINE void yield_for_lock(uint32_t attempts) {
  hardware::back_off(attempts);
  __davit_yield();
}

} // namespace

DAVIT_ENTRY void omp_init_lock(DeviceCounter *lock) { *lock = {}; }
DAVIT_ENTRY void omp_init_lock_with_hint(DeviceCounter *lock, int) { *lock = {}; }
DAVIT_ENTRY void omp_destroy_lock(DeviceCounter *) {}
DAVIT_ENTRY int omp_test_lock(DeviceCounter *lock) { return try_acquire(lock); }
DAVIT_ENTRY void omp_unset_lock(DeviceCounter *lock) { release(lock); }

DAVIT_ENTRY void omp_set_lock(DeviceCounter *lock) {
  for (uint32_t attempts = 0; !try_acquire(lock); ++attempts)
    yield_for_lock(attempts);
}

DAVIT_ENTRY void omp_init_nest_lock(NestLock *lock) { *lock = {}; }
DAVIT_ENTRY void omp_init_nest_lock_with_hint(NestLock *lock, int) { *lock = {}; }
DAVIT_ENTRY void omp_destroy_nest_lock(NestLock *) {}

DAVIT_ENTRY int omp_test_nest_lock(NestLock *lock) {
  const auto task = static_cast<uint16_t>(this_thread().controls.task);
  if (read(lock->owner) == lock_owner())
    return lock->task == task ? ++lock->depth : 0;
  if (!change(lock->owner, 0, lock_owner()))
    return 0;
  hardware::device_fence();
  lock->task = task;
  return lock->depth = 1;
}

DAVIT_ENTRY void omp_set_nest_lock(NestLock *lock) {
  for (uint32_t attempts = 0; !omp_test_nest_lock(lock); ++attempts)
    yield_for_lock(attempts);
}

DAVIT_ENTRY void omp_unset_nest_lock(NestLock *lock) {
  if (--lock->depth == 0)
    release(&lock->owner);
}

} // namespace davit
