// The private variables of a target region whose teams share them. The first team to start
// initialises them, and the last to end destroys them.
#include "deviceRTL/counters.h"

extern "C" void *aligned_alloc(size_t alignment, size_t size);
extern "C" void free(void *memory);

namespace davit {

DAVIT_ENTRY void *__davit_target_variables() {
  return launch_pointer<void>(LaunchValue::TargetVariables);
}

/// The others return only when the first has finished, which is running and needs none of them.
DAVIT_ENTRY bool __davit_is_first_team() {
  if (add(launch_counters().teams_started, 1) == 0)
    return true;
  while (!read(launch_counters().variables_ready))
    hardware::pause();
  hardware::device_fence();
  return false;
}

DAVIT_ENTRY void __davit_publish_target_variables(bool is_first) {
  if (!is_first)
    return;
  hardware::device_fence();
  write(launch_counters().variables_ready, 1);
}

DAVIT_ENTRY bool __davit_is_last_team() {
  if (!is_last_team_at(launch_counters().teams_ended))
    return false;
  hardware::device_fence();
  write(launch_counters().teams_started, 0);
  write(launch_counters().variables_ready, 0);
  return true;
}

/// An array of run-time size is on the heap, and `address` is the variable that points to it.
DAVIT_ENTRY void *__davit_target_array(bool is_first, void **address, uint64_t bytes,
                                       uint64_t alignment) {
  if (is_first && !(*address = aligned_alloc(alignment, bytes))) {
    fail("the device heap has no room for a private array; raise LIBOMPTARGET_HEAP_SIZE");
    __davit_stop_thread();
  }
  return *address;
}

DAVIT_ENTRY void __davit_free_target_array(bool is_last, void **address) {
  if (is_last)
    free(*address);
}

} // namespace davit
