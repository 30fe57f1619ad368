// The random numbers of <stdlib.h>.
// UNSUPPORTED: rusticl
// WHY: Rusticl has no 64-bit atomics.
#include "davit_test.h"

#include <stdlib.h>

enum { kDraws = 4096, kBins = 8 };

static void draw_with_own_state(double out[4]) {
  unsigned seed = 2024;
  unsigned short state[3] = {1, 0xabcd, 0xfffe};
  for (int i = 0; i < 10; ++i) {
    out[0] = rand_r(&seed);
    out[1] = erand48(state);
    out[2] = nrand48(state);
    out[3] = jrand48(state);
  }
}

int main(void) {
  int on_device = 0, first[2], bins[kBins] = {0};
  long sum = 0, sum_by_threads = 0;
  double own[4], expected[4];
#pragma omp target map(on_device, first, bins, sum, own)
  {
    on_device = ON_DEVICE;
    draw_with_own_state(own);
    first[0] = rand();
    srand(1);
    first[1] = rand();
    srand(7);
    for (int i = 0; i < kDraws; ++i) {
      const int number = rand();
      ++bins[number / (RAND_MAX / kBins + 1)];
      sum += number;
    }
    srand(7);
  }
  // Together, threads draw the same numbers as one does.
#pragma omp target teams distribute parallel for reduction(+ : sum_by_threads)
  for (int i = 0; i < kDraws; ++i)
    sum_by_threads += rand();

  CHECK_EQ(first[0], first[1]);
  CHECK_EQ(sum_by_threads, sum);
  for (int bin = 0; bin < kBins; ++bin)
    CHECK(abs(bins[bin] - kDraws / kBins) < 100);
  draw_with_own_state(expected);
  for (int i = 0; i < 4; ++i)
    CHECK_NEAR(own[i], expected[i], 0);
  return test_result(on_device);
}
