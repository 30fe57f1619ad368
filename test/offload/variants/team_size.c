// A kernel that is launched again and again is tried with other team sizes, unless it could tell.
//
// DEVICES: real-gpu || hsa-sim
// RUN: LIBOMPTARGET_INFO=16 passes %exe %if sim %{ 300 %} %else %{ 20000 %} 2> launches
// RUN: sizes() { grep "launching $1" launches | grep -o '[0-9]* threads' | sort -u | wc -l; }
// RUN: test "$(sizes advance)" -gt 1 && test "$(sizes ask)" = 1 && test "$(sizes named)" = 1
#include "davit_test.h"

#include <stdlib.h>

enum { kCount = 1000, kLaunches = 30 };

static unsigned after(unsigned state, int steps) {
  for (int step = 0; step < steps; ++step)
    state = state * 5 + (state >> 7) + 1;
  return state;
}

static void advance(unsigned *states, int steps) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < kCount; ++i)
    states[i] = after(states[i], steps);
}

static void ask(unsigned *states, int steps) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < kCount; ++i)
    states[i] = after(states[i], steps) + (omp_get_thread_num() > i);
}

static void named(unsigned *states, int steps) {
#pragma omp target teams distribute parallel for thread_limit(128)
  for (int i = 0; i < kCount; ++i)
    states[i] = after(states[i], steps);
}

int main(int argc, char **argv) {
  const int steps = argc > 1 ? atoi(argv[1]) : 1;
  unsigned *states = malloc(kCount * sizeof *states);
  for (int i = 0; i < kCount; ++i)
    states[i] = i;
#pragma omp target data map(states[ : kCount])
  for (int launch = 0; launch < kLaunches; ++launch) {
    advance(states, steps);
    ask(states, steps);
    named(states, steps);
  }
  for (int i = 0; i < kCount; i += 37)
    CHECK_EQ(states[i], after(i, 3 * kLaunches * steps));
  free(states);
  int on_device = 0;
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;
  return test_result(on_device);
}
