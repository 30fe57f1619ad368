// Loops whose count of iterations overflows in Clang's arithmetic.
#include "davit_test.h"

#include <limits.h>

static int long_steps(int one) {
  const int low = -2000000000 * one, high = 1000000000 * one, step = 1500000000 * one;
  long sum = 0;
  int on_device = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum, on_device)
  for (int i = low; i < high; i += step) {
    sum += i;
    on_device += ON_DEVICE;
  }
  CHECK_EQ(sum, -2500000000L);

  int runs[5] = {0};
#pragma omp target parallel num_threads(2) reduction(+ : runs)
  {
#pragma omp for
    for (int i = -2000000000; i < 1000000000; i += 1500000000)
      ++runs[0];
#pragma omp for schedule(dynamic)
    for (unsigned i = UINT_MAX; i >= 1400000000u * one; i -= 1400000000u)
      ++runs[1];
#pragma omp for
    for (long i = LONG_MIN * one; i < 1L << 62; i += 3L << 61)
      ++runs[2];
#pragma omp for collapse(2)
    for (int i = low; i < high; i += step)
      for (int j = -low; j > -high; j -= step)
        ++runs[3];
#pragma omp for collapse(2)
    for (int i = high; i < high; i += step)
      for (int j = 0; j < 3 * one; j += 3)
        ++runs[4];
  }
  CHECK(runs[0] == 2 && runs[1] == 3 && runs[2] == 2 && runs[3] == 4 && runs[4] == 0);
  return on_device == 2;
}

int main(int argc, char **argv) {
  (void)argv;
  return test_result(long_steps(argc));
}
