// omp_get_wtime counts seconds in a kernel, whatever the rate of the GPU's counter.
// DEVICES: hsa-sim
// BUILD: %cc -O2 %s -o %exe
// BUILD: %if has-llvm19 %{ %root/test/integration/Inputs/stock-clang 19 %arch %s -o stock %}
// RUN: passes %exe 25
// RUN: HSA_SIM_CLOCK_MHZ=40 passes %exe 40
// RUN: %if has-llvm19 %{ HSA_SIM_CLOCK_MHZ=40 passes davit-run %out/stock 40 %}
#include "davit_test.h"

#include <stdlib.h>

int main(int argc, char **argv) {
  int on_device = 0;
  double tick = 0, first = 0, second = 0;
  const double start = omp_get_wtime();
#pragma omp target map(from : on_device, tick, first)
  on_device = ON_DEVICE, tick = omp_get_wtick(), first = omp_get_wtime();
  const double pause_start = omp_get_wtime();
  while (omp_get_wtime() < pause_start + 0.2) {
  }
#pragma omp target map(from : second)
  second = omp_get_wtime();
  CHECK(second - first >= 0.19 && second - first <= omp_get_wtime() - start + 0.01);
  CHECK_NEAR(1e-6 / tick, strtod(argv[argc - 1], NULL), 1e-9);
  return test_result(on_device);
}
