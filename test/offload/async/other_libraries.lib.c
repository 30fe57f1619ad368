// Built with no offload target, so it never registers with Davit.
#include <omp.h>

/// Adds 1 once the event that it returns is fulfilled.
omp_event_handle_t increment_later(unsigned *value) {
  omp_event_handle_t event = 0;
#pragma omp task detach(event) depend(inout : value[0])
  {
  }
#pragma omp task depend(inout : value[0])
  {
    const int device = omp_get_default_device(), host = omp_get_initial_device();
    void *copy = omp_get_mapped_ptr(value, device);
    omp_target_memcpy(value, copy, sizeof *value, 0, 0, host, device);
    ++*value;
    omp_target_memcpy(copy, value, sizeof *value, 0, 0, device, host);
  }
  return event;
}
