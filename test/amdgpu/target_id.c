// Code runs where its target ID matches, and elsewhere the remedy is given. With XNACK, kernels
// reach the host's own memory. Version 6 loads even where the driver knows only 5.
// DEVICES: hsa-sim
// BUILD: build() { davit-cc -fopenmp -I%root/test/include -O1 %s --offload-arch=$1 -o $2 "${@:3}"; }
// BUILD: build gfx90a:xnack+ unified -DUNIFIED -mcode-object-version=6
// BUILD: build gfx1100 other
// RUN: HSA_XNACK=1 passes %out/unified
// RUN: not %out/unified 2>&1 | grep -F 'set HSA_XNACK=1'
// RUN: not %out/other 2>&1 | grep -F -- '--offload-arch=gfx90a'
#include "davit_test.h"

#ifdef UNIFIED
#pragma omp requires unified_shared_memory
#endif

int main(void) {
  int on_device = 0, unmapped = 41;
  const unsigned long address = (unsigned long)&unmapped;
#pragma omp target map(tofrom : on_device)
  on_device = ON_DEVICE, ++*(int *)address;
  CHECK_EQ(unmapped, 42);
  return test_result(on_device);
}
