// Barriers, constructs that pick one thread, critical sections and locks.
#include "deviceRTL/locks.h"

namespace davit {
namespace {

/// Fits omp_nest_lock_t. The low half is the lock's word and, while held, counts the nesting.
struct NestLock {
  uint32_t depth;
  uint32_t owner;
};

/// Never 0. Tasks run at once on the thread that makes them, so the thread stands for the task.
DAVIT_INLINE uint32_t lock_owner() {
  return hardware::group_id() * kMaxTeamSize + linear_thread() + 1;
}

DAVIT_INLINE bool owns(NestLock *lock) {
  return __scoped_atomic_load_n(&lock->owner, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE) ==
         lock_owner();
}

DAVIT_INLINE void set_owner(NestLock *lock, uint32_t owner) {
  __scoped_atomic_store_n(&lock->owner, owner, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

DAVIT_INLINE uint32_t change_depth(NestLock *lock, uint32_t change) {
  return __scoped_atomic_add_fetch(&lock->depth, change, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}

DAVIT_TEAM_SHARED uintptr_t copyprivate_source;

} // namespace

void __davit_barrier() { hardware::group_barrier(); }

DAVIT_ENTRY void __kmpc_barrier(Location *, int32_t) { team_barrier(); }
DAVIT_ENTRY void __kmpc_flush(Location *) { hardware::device_fence(); }

// cancel-var is false on devices.
DAVIT_ENTRY int32_t __kmpc_cancel(Location *, int32_t, int32_t) { return 0; }
DAVIT_ENTRY int32_t __kmpc_cancellationpoint(Location *, int32_t, int32_t) { return 0; }
DAVIT_ENTRY int32_t __kmpc_cancel_barrier(Location *, int32_t) {
  team_barrier();
  return 0;
}

DAVIT_ENTRY int32_t __kmpc_masked(Location *, int32_t, uint32_t filter) {
  return this_thread().id == filter;
}
DAVIT_ENTRY int32_t __kmpc_master(Location *, int32_t) { return this_thread().id == 0; }
DAVIT_ENTRY int32_t __kmpc_single(Location *, int32_t) { return this_thread().id == 0; }
DAVIT_ENTRY void __kmpc_end_masked(Location *, int32_t) {}
DAVIT_ENTRY void __kmpc_end_master(Location *, int32_t) {}
DAVIT_ENTRY void __kmpc_end_single(Location *, int32_t) {}

/// davit-link sees `variables` escape, and moves them to where other threads can read them.
DAVIT_ENTRY void __kmpc_copyprivate(Location *, int32_t, size_t, void *variables,
                                    void (*copy)(void *to, void *from), int32_t is_source) {
  if (!in_team())
    return;
  if (is_source)
    copyprivate_source = reinterpret_cast<uintptr_t>(variables);
  team_barrier();
  if (!is_source)
    copy(variables, reinterpret_cast<void *>(copyprivate_source));
  team_barrier();
}

DAVIT_ENTRY void __kmpc_error(Location *, int32_t severity, const char *message) {
  constexpr int32_t kFatal = 2;
  if (severity == kFatal)
    fail(message ? message : "an error directive was reached");
}

// Clang puts a loop of turns around a critical section, and davit-link one around a lock's use.
DAVIT_ENTRY uint32_t __davit_my_turn() { return my_turn(); }
DAVIT_ENTRY uint32_t __davit_turn_count() { return turn_count(); }
DAVIT_ENTRY uint64_t __kmpc_warp_active_thread_mask() { return 0; }
DAVIT_ENTRY void __kmpc_syncwarp(uint64_t) {}

DAVIT_ENTRY void __kmpc_critical(Location *, int32_t, uint32_t *name) { acquire(name); }
DAVIT_ENTRY void __kmpc_critical_with_hint(Location *, int32_t, uint32_t *name, uint32_t) {
  acquire(name);
}
DAVIT_ENTRY void __kmpc_end_critical(Location *, int32_t, uint32_t *name) { release(name); }

DAVIT_ENTRY void omp_init_lock(uint32_t *lock) { *lock = 0; }
DAVIT_ENTRY void omp_init_lock_with_hint(uint32_t *lock, int) { *lock = 0; }
DAVIT_ENTRY void omp_destroy_lock(uint32_t *) {}
DAVIT_ENTRY void omp_set_lock(uint32_t *lock) { acquire(lock); }
DAVIT_ENTRY void omp_unset_lock(uint32_t *lock) { release(lock); }
DAVIT_ENTRY int omp_test_lock(uint32_t *lock) { return try_acquire(lock); }

DAVIT_ENTRY void omp_init_nest_lock(NestLock *lock) { *lock = {}; }
DAVIT_ENTRY void omp_init_nest_lock_with_hint(NestLock *lock, int) { *lock = {}; }
DAVIT_ENTRY void omp_destroy_nest_lock(NestLock *) {}

DAVIT_ENTRY int omp_test_nest_lock(NestLock *lock) {
  if (owns(lock))
    return change_depth(lock, 1);
  uint32_t expected = 0;
  if (!__scoped_atomic_compare_exchange_n(&lock->depth, &expected, 1, false, __ATOMIC_RELAXED,
                                          __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE))
    return 0;
  hardware::device_fence();
  set_owner(lock, lock_owner());
  return 1;
}

DAVIT_ENTRY void omp_set_nest_lock(NestLock *lock) {
  while (!omp_test_nest_lock(lock))
    hardware::pause();
}

DAVIT_ENTRY void omp_unset_nest_lock(NestLock *lock) {
  if (change_depth(lock, 0) > 1) {
    change_depth(lock, -1);
    return;
  }
  set_owner(lock, 0);
  release(&lock->depth);
}

} // namespace davit
