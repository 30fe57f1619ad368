// Barriers, constructs that pick one thread, and critical sections.
#include "deviceRTL/locks.h"

namespace davit {
namespace {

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

// Clang puts a loop of turns around a critical section, which davit-link shortens to these.
DAVIT_ENTRY uint32_t __davit_my_turn() { return my_turn(); }
DAVIT_ENTRY uint32_t __davit_turn_count() { return turn_count(); }
DAVIT_ENTRY uint64_t __kmpc_warp_active_thread_mask() { return 0; }
DAVIT_ENTRY void __kmpc_syncwarp(uint64_t) {}

DAVIT_ENTRY void __kmpc_critical(Location *, int32_t, DeviceCounter *name) {
  acquire_in_turn(name);
}
DAVIT_ENTRY void __kmpc_critical_with_hint(Location *, int32_t, DeviceCounter *name, uint32_t) {
  acquire_in_turn(name);
}
DAVIT_ENTRY void __kmpc_end_critical(Location *, int32_t, DeviceCounter *name) { release(name); }

} // namespace davit
