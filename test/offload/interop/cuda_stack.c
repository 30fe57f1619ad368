// Code that recurses on CUDA's own stack gets LIBOMPTARGET_STACK_SIZE of it. No other code pays for
// that unasked, and a larger limit of the program's stays. The arguments are the depth, the limit
// that the program sets if not 0, and the limit to expect.
// DEVICES: cuda
// REQUIRES: has-llvm19
// BUILD: %root/test/integration/Inputs/stock-clang 19 %arch -DRECURSE %s -o %out/recursive
// BUILD: %root/test/integration/Inputs/stock-clang 19 %arch %s -o %out/stock
// BUILD: %cc -O2 %s -o %exe
// RUN: passes davit-run %out/recursive 100 0 16384
// RUN: passes davit-run %out/recursive 100 20480 20480
// RUN: LIBOMPTARGET_STACK_SIZE=48K passes davit-run %out/recursive 300 0 49152
// RUN: LIBOMPTARGET_STACK_SIZE=1G not davit-run %out/recursive 1 0 0 2>&1 | FileCheck %s
// RUN: passes davit-run %out/stock 100 0 1024
// RUN: passes %exe 100 0 1024
// RUN: LIBOMPTARGET_STACK_SIZE=4K passes davit-run %out/stock 100 0 4096
// RUN: LIBOMPTARGET_STACK_SIZE=4K passes %exe 100 0 1024
// CHECK: lower LIBOMPTARGET_STACK_SIZE
#include "davit_test.h"

#include <dlfcn.h>
#include <stdlib.h>

static int call_driver(const char *name, size_t first, size_t second) {
  return ((int (*)(size_t, size_t))dlsym(dlopen("libcuda.so.1", RTLD_NOW), name))(first, second);
}
#define CUDA(name, first, second) CHECK_EQ(call_driver(#name, (size_t)(first), (size_t)(second)), 0)

static int sum_to(int last) {
#ifdef RECURSE
  volatile int frame[16];
  frame[last % 16] = last;
  const int below = last > 0 ? sum_to(last - 1) : 0;
  return below + frame[last % 16];
#else
  return last * (last + 1) / 2;
#endif
}

int main(int argc, char **argv) {
  enum { kStackLimit = 0 };
  const int depth = atoi(argv[1]);
  size_t limit = atol(argv[2]);
  void *context = 0;
  CUDA(cuInit, 0, 0);
  CUDA(cuDevicePrimaryCtxRetain, &context, 0);
  CUDA(cuCtxSetCurrent, context, 0);
  if (limit)
    CUDA(cuCtxSetLimit, kStackLimit, limit);

  int on_device = 0, sum = 0;
#pragma omp target map(from : on_device, sum)
  {
    on_device = ON_DEVICE;
    sum = sum_to(depth);
  }
  CHECK_EQ(sum, depth * (depth + 1) / 2);
  CUDA(cuCtxGetLimit, &limit, kStackLimit);
  CHECK_EQ(limit, atol(argv[3]));
  return test_result(on_device);
}
