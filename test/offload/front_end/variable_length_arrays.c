// Variable-length arrays in regions, and the alignment of locals that a team shares.
// BUILD: %cc -O2 %s -o %exe && %cc -O0 -g %s -o %exe-debug
// RUN: passes %exe && passes %exe-debug
// UNSUPPORTED: rusticl
// WHY: Rusticl has no 64-bit atomics, which the heap needs.
#include "davit_test.h"

#include <stdint.h>

static int trace(int n, int square[n][n]) {
  int diagonal[n], sum = 0;
  for (int i = 0; i < n; ++i)
    diagonal[i] = square[i][i];
  for (int i = 0; i < n; ++i)
    sum += diagonal[i];
  return sum;
}

static void copies(int n) {
  int given[n], scratch[n], last[n], sums[4];
  for (int i = 0; i < n; ++i)
    given[i] = i;
#pragma omp target parallel for num_threads(4) firstprivate(given) private(scratch)                \
    lastprivate(last) map(from : sums)
  for (int t = 0; t < 4; ++t) {
    for (int i = 0; i < n; ++i)
      last[i] = scratch[i] = given[i] + t;
    sums[t] = scratch[0] + scratch[n - 1];
  }
  for (int t = 0; t < 4; ++t)
    CHECK_EQ(sums[t], 2 * t + n - 1);
  CHECK_EQ(last[n - 1], n + 2);
}

int main(int argc, char **argv) {
  (void)argv;
  int n = 4 + argc, traces[3], misaligned = 0, on_device = 0;
  copies(n);
#pragma omp target teams distribute map(from : traces) map(misaligned, on_device)
  for (int t = 0; t < 3; ++t) {
    _Alignas(256) int bias[3] = {t, t, t};
    int square[n][n], (*row)[n] = square;
#pragma omp parallel for num_threads(4)
    for (int i = 0; i < n; ++i)
      row[i][i] = bias[i % 3] + (int)(sizeof *row / sizeof(int));
    traces[t] = trace(n, square);
    if (t == 1) {
      const volatile uintptr_t address = (uintptr_t)bias;
      misaligned = address % 256 != 0;
      on_device = ON_DEVICE;
    }
  }
  for (int t = 0; t < 3; ++t)
    CHECK_EQ(traces[t], n * (t + n));
  CHECK(!misaligned);
  return test_result(on_device);
}
