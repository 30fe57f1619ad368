// A sum under `ordered simd` is added up in the order of the iterations.
#include "davit_test.h"

int main(int argc, char **argv) {
  (void)argv;
  const int length = 127 + argc;
  // Each 1 is lost when added to the first term, and counts if added to another 1 before.
  float terms[128], total = 0;
  for (int i = 0; i < length; ++i)
    terms[i] = i ? 1 : 1 << 24;
  int on_device = 0;
#pragma omp target map(to : terms) map(total, on_device)
  {
    float sum = 0;
#pragma omp simd
    for (int i = 0; i < length; ++i) {
#pragma omp ordered simd
      sum += terms[i];
    }
    total = sum;
    on_device = ON_DEVICE;
  }
  CHECK_EQ(total, 1 << 24);
  return test_result(on_device);
}
