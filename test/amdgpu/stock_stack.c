// A kernel from stock Clang recurses on the GPU's own stack, whose size is a setting.
// DEVICES: hsa-sim
// REQUIRES: has-llvm19
// BUILD: %root/test/integration/Inputs/stock-clang 19 %arch %s -o %exe
// RUN: LIBOMPTARGET_STACK_SIZE=64K passes davit-run %exe
// RUN: LIBOMPTARGET_STACK_SIZE=1K not davit-run %exe 2>&1 | FileCheck %s
// CHECK: kernel {{.*}}main{{.*}} a larger LIBOMPTARGET_STACK_SIZE
#include "davit_test.h"

// NOLINTNEXTLINE(misc-no-recursion)
static int depth(int levels) {
  volatile int here = levels;
  return levels ? depth(levels - 1) + (here > 0) : 0;
}

int main(int argc, char **argv) {
  (void)argv;
  int on_device = 0, result = 0;
#pragma omp target map(from : on_device, result)
  {
    on_device = ON_DEVICE;
    result = depth(500 * argc);
  }
  CHECK_EQ(result, 500);
  return test_result(on_device);
}
