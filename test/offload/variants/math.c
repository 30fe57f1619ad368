// Simple powers and paired sines are as precise as the host's; -ffast-math keeps the signs of
// powers.
//
// BUILD: %cc -O2 %s -lm -o %exe && %cc -O2 -ffast-math -DFAST %s -lm -o %out/fast
// RUN: passes %exe && passes %out/fast
#include "davit_test.h"

#include <math.h>

enum { kResults = 18 };

static void compute(float x, float three, float *out) {
  const float size = fabsf(x) + 0.5F;
  const float all[kResults] = {powf(x, 2),
                               powf(x, 0),
                               powf(x, 1),
                               powf(size, -1),
                               powf(size, 0.5F),
                               powf(x, 5),
                               powf(x, three),
                               powf(x, three + 1),
                               powf(x, three - 3),
                               powf(size, 0.3F),
                               sinf(x) + 2 * cosf(x),
                               sinf(size),
                               cosf(x / 2),
                               tanf(x / 4),
                               expf(x),
                               exp2f(x),
                               logf(size),
                               log10f(size) + log2f(size)};
  for (int i = 0; i < kResults; ++i)
    out[i] = all[i];
}

/// On a CPU the loop is vectorised, with a branch for each lane around the call's vector.
static void check_loop_with_branch(void) {
  enum { kCount = 100 };
  double sines[kCount];
  int last_large = -1;
#pragma omp target teams distribute parallel for map(from : sines) map(last_large)
  for (int i = 0; i < kCount; ++i) {
    sines[i] = sin(i);
    if (i + 2 > kCount)
      last_large = i;
  }
  for (int i = 0; i < kCount; ++i)
    CHECK(fabs(sines[i] - sin(i)) < 1e-9);
  CHECK_EQ(last_large, kCount - 1);
}

int main(void) {
#ifdef FAST
  const float tolerance = 1e-3F;
#else
  const float tolerance = 1e-6F;
#endif
  int on_device = 0;
  volatile float unknown = 3;
  const float three = unknown;
  for (int quarter = -11; quarter <= 11; ++quarter) {
    float got[kResults], expected[kResults];
    const float x = (float)quarter / 4;
#pragma omp target map(from : got, on_device)
    {
      compute(x, three, got);
      on_device = ON_DEVICE;
    }
    compute(x, three, expected);
    for (int i = 0; i < kResults; ++i)
      CHECK_EQ(fabsf(got[i] - expected[i]) <= tolerance * (1 + fabsf(expected[i])) ? -1 : i, -1);
  }
  check_loop_with_branch();
#ifndef FAST
  float roots[2] = {-0.0F, -INFINITY};
#pragma omp target map(tofrom : roots)
  for (int i = 0; i < 2; ++i)
    roots[i] = powf(roots[i], 0.5F);
  CHECK(roots[0] == 0 && !signbit(roots[0]) && roots[1] == INFINITY);
#endif
  return test_result(on_device);
}
