// A shared library, which has an image of its own.
#include "parts.h"

static int calls;
#pragma omp declare target to(calls)

long sum_in_shared_library(int n) {
  long sum = 0;
  int on_device = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(on_device)
  for (int i = 0; i < n; ++i) {
    if (i == 0) {
      on_device = !omp_is_initial_device();
      sum += ++calls;
    }
    sum += i;
  }
  return on_device ? sum : -1;
}
