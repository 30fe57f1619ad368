// The host device's own thread, which runs the regions of a team's threads, is bound to no core.
//
// DEVICES: host
// RUN: OMP_PROC_BIND=close OMP_PLACES=threads passes %exe
#define _GNU_SOURCE
#include "davit_test.h"

#include <sched.h>

static int count_cores(void) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  return CPU_COUNT(&cores);
}

int main(void) {
  const int of_process = count_cores();
  int on_device = 0, in_region = 0;
#pragma omp parallel num_threads(2)
#pragma omp masked
#pragma omp target map(on_device, in_region)
  {
    on_device = ON_DEVICE && omp_get_max_threads() > 0;
    in_region = count_cores();
  }
  CHECK_EQ(in_region, of_process);
  return test_result(on_device);
}
