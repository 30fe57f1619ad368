// On a GPU without double precision, kernels that need none run, and one that does is named.
// DEVICES: level-zero-sim
// RUN: passes %exe double
// RUN: export ZE_SIM_NO_FP64=1
// RUN: passes %exe
// RUN: not %exe double 2>&1 | FileCheck %s
// RUN: NEO_FP64_EMULATION=1 passes %exe double
//
// The same with the flags of Intel's real driver, which builds and takes the first kernel.
// RUN: not %root/test/level_zero/no-hardware dg2 %exe double 2>&1 | FileCheck %s
#include "davit_test.h"

static double halve(double x) {
#pragma omp target map(tofrom : x)
  x /= 2;
  // CHECK: kernel halve:[[@LINE-2]] needs double precision{{.*}}NEO_FP64_EMULATION=1
  // CHECK-NOT: PASS
  return x;
}

int main(int count, char **arguments) {
  int on_device = 0;
  float sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) reduction(| : on_device)
  for (int i = 0; i < 1000; ++i) {
    on_device |= ON_DEVICE;
    sum += 0.5f * i;
  }
  CHECK_NEAR(sum, 249750, 0.1);
  if (count > 1)
    CHECK_NEAR(halve(3), 1.5, 0);
  return test_result(on_device);
}
