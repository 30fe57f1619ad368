// Recursion and alloca use a stack whose overflow is reported. The arguments are the depth, and
// the bytes that the deepest call takes.
// UNSUPPORTED: host || host-libomp22 || rusticl
// WHY: The host device's kernels use the stacks of ordinary threads.
// WHY: Rusticl has no 64-bit atomics, which the heap needs.
// RUN: passes %exe 400 100
// RUN: passes %exe 3 20000000
// RUN: exits 1 %exe 3000 100 2>&1 | FileCheck %s
// RUN: exits 1 %exe 3 200000000 2>&1 | FileCheck %s
// RUN: LIBOMPTARGET_STACK_SIZE=16M passes %exe 3000 100
// CHECK: kernel main:{{[0-9]+}} failed: a thread's stack overflowed; raise LIBOMPTARGET_STACK_SIZE
#include "davit_test.h"

#include <stdlib.h>

// NOLINTNEXTLINE(misc-no-recursion)
static long descend(int depth, long bytes) {
  volatile int frame[1000];
  frame[depth % 1000] = depth;
  if (depth > 0)
    return descend(depth - 1, bytes) + frame[depth % 1000];
  volatile char *block = __builtin_alloca(bytes);
  block[0] = block[bytes - 1] = 1;
  return block[0] + block[bytes - 1];
}

int main(int argc, char **argv) {
  const int depth = atoi(argv[argc - 2]);
  const long bytes = atol(argv[argc - 1]);
  int on_device = 0;
  long sums[2] = {0};
#pragma omp target parallel for num_threads(2) map(sums, on_device)
  for (int i = 0; i < 2; ++i) {
    sums[i] = descend(depth + i, bytes);
    if (i == 0)
      on_device = ON_DEVICE;
  }
  for (long i = 0; i < 2; ++i)
    CHECK_EQ(sums[i], (depth + i) * (depth + i + 1) / 2 + 2);
  return test_result(on_device);
}
