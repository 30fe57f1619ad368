// `lastprivate` holds with a dynamic schedule, in which one thread may take over another's work.
// DEVICES: host || host-libomp22
// BUILD: %cc -O2 -DSCHEDULE=dynamic %s -o %exe && %cc -O2 -DSCHEDULE=runtime %s -o %exe-runtime
// RUN: passes %exe
// RUN: OMP_SCHEDULE=nonmonotonic:dynamic,2 passes %exe-runtime
#include "davit_test.h"

enum { kLength = 400 };

int main(void) {
  int last = -1, on_device = 0;
#pragma omp target map(last, on_device)
  {
    on_device = ON_DEVICE;
    int done = 0;
#pragma omp parallel for schedule(SCHEDULE) lastprivate(last) num_threads(2)
    for (int i = 0; i < kLength; ++i) {
      // The first thread stays here while the other runs out of work of its own.
      while (i == 0 && omp_get_num_threads() > 1 &&
             __atomic_load_n(&done, __ATOMIC_RELAXED) < kLength * 3 / 4)
        ;
      __atomic_fetch_add(&done, 1, __ATOMIC_RELAXED);
      last = i;
    }
  }
  CHECK_EQ(last, kLength - 1);
  return test_result(on_device);
}
