// A region that has made a mapping does not keep other threads from it while its kernel runs, and
// whichever region ends last copies it back.
// RUN: passes %exe
// UNSUPPORTED: sanitize
// WHY: The sanitizer runs one kernel at a time.
#include "davit_test.h"

#include <pthread.h>
#include <sched.h>

static int shared[256], flag[1], on_device, has_seen_flag;

static void *wait_for_flag(void *unused) {
#pragma omp target map(tofrom : shared) map(from : on_device, has_seen_flag)
  {
    int seen = 0;
    for (long patience = 1L << 32; !seen && patience > 0; --patience) {
#pragma omp atomic read acquire
      seen = flag[0];
    }
    has_seen_flag = seen;
    shared[1] = shared[0] + 1;
    on_device = ON_DEVICE;
  }
  return unused;
}

static void raise_flag(int value) {
#pragma omp target map(tofrom : shared)
  {
    shared[2] = shared[0] + 2;
#pragma omp atomic write release
    flag[0] = value;
  }
}

static void run_both(void) {
  raise_flag(0); // Some drivers wait for running kernels when they build another.
  shared[1] = shared[2] = 0;
  pthread_t thread;
  pthread_create(&thread, NULL, wait_for_flag, NULL);
  while (!omp_target_is_present(shared, omp_get_default_device()))
    sched_yield();
  raise_flag(1);
  pthread_join(thread, NULL);
}

int main(void) {
  shared[0] = 10;
#pragma omp target enter data map(to : flag)
  // No driver promises to run two kernels at once every time.
  for (int attempt = 0; attempt < 3 && !has_seen_flag; ++attempt)
    run_both();
  CHECK(has_seen_flag);
  CHECK(shared[1] == 11 && shared[2] == 12);
  CHECK(!omp_target_is_present(shared, omp_get_default_device()));
  return test_result(on_device);
}
