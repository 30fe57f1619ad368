// Deferred constructs really are deferred, and dependences order them with each other and with
// host tasks. Nothing here is timed: if a directive waited for its work, the test would hang.
// XFAIL: sanitize
// WHY: It reads a region's result before it waits, on purpose.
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

// Regions on present data follow each other without waiting. Whatever comes next in the chain, be
// it a host task, an update, a region on the host or one that copies back, must still see their
// work.
static void chains_end_in_any_construct(void) {
  static unsigned value, seen[4], expected[4];
  unsigned model = 0;
  const int device = omp_get_default_device(), host = omp_get_initial_device();
#pragma omp target enter data map(to : value)
  unsigned *on_the_device = omp_get_mapped_ptr(&value, device);
  for (int ending = 0; ending < 4; ++ending) {
    for (unsigned step = 0; step < 70; ++step) {
      model = 3 * model + step;
#pragma omp target map(value) depend(inout : value) nowait
      value = 3 * value + step;
    }
    expected[ending] = model;
    if (ending == 0) {
#pragma omp task depend(in : value)
      omp_target_memcpy(&seen[0], on_the_device, sizeof value, 0, 0, host, device);
    } else if (ending == 1) {
#pragma omp target update from(value) depend(inout : value) nowait
#pragma omp task depend(in : value)
      seen[1] = value;
    } else if (ending == 2) {
#pragma omp target device(host) depend(inout : value) nowait
      {
      }
#pragma omp task depend(in : value)
      omp_target_memcpy(&seen[2], on_the_device, sizeof value, 0, 0, host, device);
    } else {
#pragma omp target map(value) map(from : seen[3 : 1]) depend(inout : value) nowait
      seen[3] = value;
    }
  }
#pragma omp taskwait
#pragma omp target exit data map(release : value)
  CHECK(!omp_target_is_present(&value, device));
  for (int ending = 0; ending < 4; ++ending)
    CHECK_EQ(seen[ending], expected[ending]);
}

int main(void) {
  chains_end_in_any_construct();
  the_host_carries_on();
  work_proceeds_without_the_host();
  chains_and_fans();
  return test_result(on_device);
}
