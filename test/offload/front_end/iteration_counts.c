// Loops whose count of iterations overflows in Clang's arithmetic.
// BUILD: %cc -O2 %s -o %exe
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

// On the host, whose optimiser finds the results without running the billions of iterations.
static void huge_nests(int one) {
  const unsigned short side = 65535 * one;
  unsigned short i = 0, j = 0, k = 0;
  long number = 0;
#pragma omp simd collapse(3) linear(number : 2)
  for (i = 0; i < side; ++i)
    for (j = 0; j < side; ++j)
      for (k = 0; k < 3; ++k)
        number += 2;
  CHECK_EQ(number, 6L * side * side);

  int last = 0;
#pragma omp simd collapse(3) lastprivate(last)
  for (int plane = 0; plane < 3 * one; ++plane)
    for (int row = 0; row < 70000 * one; ++row)
      for (int column = 0; column < 70000 * one; ++column)
        last = plane + row;
  CHECK_EQ(last, 70001);
}

int main(int argc, char **argv) {
  (void)argv;
  const int on_device = long_steps(argc);
  huge_nests(argc);
  return test_result(on_device);
}
