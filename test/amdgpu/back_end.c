// LLVM 22's AMDGPU back end drops the mask of a 24-bit factor when it forms a 64-bit multiply-add.
// DEVICES: amdgcn
#include "davit_test.h"

int main(void) {
  enum { kCount = 4 };
  unsigned long x[kCount], sums[kCount];
  int on_device = 0;
  for (int i = 0; i < kCount; ++i)
    x[i] = sums[i] = 0xfedcba9876543210 + i;
#pragma omp target parallel for map(tofrom : on_device)
  for (int i = 0; i < kCount; ++i) {
    sums[i] += (x[i] & 0xffffff) * 961;
    if (i == 0)
      on_device = ON_DEVICE;
  }
  for (int i = 0; i < kCount; ++i)
    CHECK_EQ(sums[i], x[i] + (x[i] & 0xffffff) * 961);
  return test_result(on_device);
}
