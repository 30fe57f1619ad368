// Deferred constructs really are deferred, and dependences order them with each other and with
// host tasks. Nothing here is timed: if a directive waited for its work, the test would hang.
#include "davit_test.h"

#include <sched.h>

static int on_device;

// The region cannot start before the event, which only the thread that made the region fulfils.
static void the_host_carries_on(void) {
  int value = 1;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    omp_event_handle_t ready = 0;
#pragma omp task detach(ready) depend(out : value)
    {
    }
#pragma omp target map(value, on_device) depend(inout : value) nowait
    {
      value *= 2;
      on_device = ON_DEVICE;
    }
#pragma omp task depend(inout : value) shared(value)
    value += 1;
    value = 20;
    omp_fulfill_event(ready);
  }
  CHECK_EQ(value, 41);
}

// The host reaches no scheduling point, so something else must be running the region.
static void work_proceeds_without_the_host(void) {
  static volatile int done;
#pragma omp target map(from : done) nowait
  done = 1;
  while (!done)
    sched_yield();
#pragma omp taskwait
}

static void chains_and_fans(void) {
  enum { kLanes = 4, kSteps = 25 };
  unsigned lanes[kLanes] = {0}, expected = 0, total = 0;
#pragma omp target enter data map(to : lanes)
  for (unsigned step = 1; step <= kSteps; ++step) {
    expected = 3 * expected + step;
    for (int lane = 0; lane < kLanes; ++lane) {
#pragma omp target depend(inout : lanes[lane]) nowait
      lanes[lane] = 3 * lanes[lane] + step;
    }
  }
#pragma omp target map(from : total) depend(iterator(i = 0 : kLanes), in : lanes[i])
  total = lanes[0] + lanes[1] + lanes[2] + lanes[3];
  CHECK_EQ(total, kLanes * expected);
#pragma omp target exit data map(delete : lanes)
#pragma omp taskwait
}

int main(void) {
  the_host_carries_on();
  work_proceeds_without_the_host();
  chains_and_fans();
  return test_result(on_device);
}
