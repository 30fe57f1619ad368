// Single-precision quotients and square roots are the host's, bit for bit.
// BUILD: %cc -O2 %s -lm -o %exe
#include "davit_test.h"

#include <math.h>

enum { kCount = 4096 };
static float values[kCount + 1], quotients[kCount], roots[kCount];

int main(void) {
  int on_device = 0;
  for (unsigned i = 0, state = 1; i <= kCount; ++i) {
    state = state * 1664525 + 1013904223;
    values[i] = (float)(state >> 8 | 1) / 4096;
  }
#pragma omp target teams distribute parallel for map(to : values)                                  \
    map(from : quotients, roots, on_device)
  for (int i = 0; i < kCount; ++i) {
    quotients[i] = values[i] / values[i + 1];
    roots[i] = sqrtf(values[i]);
    if (i == 0)
      on_device = ON_DEVICE;
  }
  for (int i = 0; i < kCount; ++i) {
    CHECK(quotients[i] == values[i] / values[i + 1]);
    CHECK(roots[i] == sqrtf(values[i]));
  }
  return test_result(on_device);
}
