// How a `target` passes the variables that no `map` clause names.
#include "davit_test.h"

static int global;

// `lastprivate` and `linear` on a combined directive imply `map(tofrom:)`.
static void final_values(void) {
  int i = 0, last = 0, both = 7, steps = 1, pair[2] = {1, 2};
  char *pointer = NULL;
#pragma omp target teams distribute parallel for lastprivate(i, last, global, pointer) num_teams(2)
  for (i = 0; i < 40; ++i) {
    last = global = i;
    pointer = (char *)8;
  }
  CHECK(i == 40 && last == 39 && global == 39 && pointer == (char *)8);
#pragma omp target parallel for firstprivate(both, pair) lastprivate(both, pair) num_threads(2)
  for (i = 0; i < 2; ++i) {
    both += i;
    pair[1] += i;
  }
  CHECK(both == 8 && pair[0] == 1 && pair[1] == 3);
#pragma omp target simd linear(steps : 2) nowait
  for (int j = 0; j < 10; ++j)
    steps += 2;
#pragma omp taskwait
  CHECK_EQ(steps, 21);
}

int main(void) {
  final_values();
  int values[2] = {1, 2}, scalar = 40, on_device = 0;
  int *pointer = values;
  // This `defaultmap` says nothing about pointers.
#pragma omp target data map(values)
#pragma omp target defaultmap(firstprivate : scalar) map(on_device)
  {
    on_device = ON_DEVICE;
    pointer[1] += scalar++;
  }
  CHECK_EQ(values[1], 42);
  CHECK_EQ(scalar, 40);
  return test_result(on_device);
}
