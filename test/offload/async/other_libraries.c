// A library that knows nothing of offloading can put its tasks between two regions, even one that
// is opened while the first is pending.
// BUILD: clang -fopenmp -O1 -fPIC -shared %S/other_libraries.lib.c -o liblinked.so
// BUILD: cp liblinked.so libopened.so
// BUILD: %cc -O1 %s -o %exe -L. -llinked -Wl,-rpath,'$ORIGIN'
// RUN: passes %exe %out/libopened.so
#include "davit_test.h"

#include <dlfcn.h>

omp_event_handle_t increment_later(unsigned *value);

static unsigned value = 1;
static int on_device;

static void triple(void) {
#pragma omp target map(value, on_device) depend(inout : value) nowait
  {
    value *= 3;
    on_device = ON_DEVICE;
  }
}

int main(int argc, char **argv) {
  unsigned expected = value;
#pragma omp target data map(value, on_device)
  for (int round = 0; round < 4; ++round) {
    triple();
    __typeof__(&increment_later) increment =
        round < 2 ? increment_later : dlsym(dlopen(argv[1], RTLD_NOW), "increment_later");
    const omp_event_handle_t event = increment(&value);
    triple();
    omp_fulfill_event(event);
#pragma omp taskwait
    expected = (expected * 3 + 1) * 3;
  }
  CHECK_EQ(value, expected);
  return test_result(on_device);
}
