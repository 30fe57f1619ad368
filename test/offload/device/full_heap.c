// A full heap refuses, serves again what is freed, and keeps its blocks over a soft pause.
// DEVICES: !host
// RUN: LIBOMPTARGET_HEAP_SIZE=64K passes %exe
// UNSUPPORTED: rusticl
// WHY: Rusticl has no 64-bit atomics, which the heap needs.
#include "davit_test.h"

#include <stdlib.h>

int main(void) {
  int on_device = 0, served = 0, right = 0;
  void **last = NULL;
#pragma omp target map(on_device, served, last)
  {
    for (void **block; (block = malloc(240)); last = block, ++served)
      *block = last;
    on_device = ON_DEVICE;
  }
  CHECK(served > 200);
  CHECK_EQ(omp_pause_resource(omp_pause_soft, omp_get_default_device()), 0);
#pragma omp target map(right) is_device_ptr(last)
  for (int round = 0; round < 3; ++round) {
    void *volatile refused = malloc(240);
    void **earlier = *last;
    free(last);
    void *volatile larger = malloc(1000), *volatile again = malloc(240);
    right += !refused && !larger && again;
    last = earlier;
  }
  CHECK_EQ(right, 3);
  return test_result(on_device);
}
