#include "Inputs/offload.h"

void first_kernel(void) { offload(1); }

void second_kernel(void) {
  int sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < 10; ++i)
    sum += omp_is_initial_device() ? 0 : i;
  REQUIRE(sum == 45);
}
