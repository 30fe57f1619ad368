// Long chains in which the same few launches recur, which a plugin may replay as a whole. They
// change, break off and end at every point of a period, and one ends with no wait at all.
#include "davit_test.h"

static unsigned value, model;
static int on_device;

static void step(unsigned factor) {
#pragma omp target depend(inout : value) map(present, alloc : value) nowait
  value = value * factor + 1;
  model = model * factor + 1;
}

static void check(void) {
#pragma omp target update from(value) depend(inout : value)
  CHECK_EQ(value, model);
}

int main(void) {
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;
#pragma omp target enter data map(to : value)
  for (unsigned period = 1; period <= 5; period += 2)
    for (unsigned length = 80; length < 90; ++length) {
      for (unsigned i = 0; i < length; ++i)
        step(i == length - 4 && length % 2 ? 101 : 3 + 2 * (i % period));
      check();
    }

  // The host's task can only run if the chain's last launches start unasked.
  int ended = 0;
#pragma omp parallel num_threads(2)
#pragma omp single
  {
    for (int i = 0; i < 100; ++i)
      step(3);
#pragma omp task depend(in : value) shared(ended)
    __atomic_store_n(&ended, 1, __ATOMIC_RELEASE);
    while (omp_get_num_threads() > 1 && !__atomic_load_n(&ended, __ATOMIC_ACQUIRE)) {
    }
  }
  check();
  return test_result(on_device);
}
