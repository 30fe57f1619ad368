// --offload-arch=native builds for the device that is present.
//
// DEVICES: hsa-sim
// REQUIRES: has-compiler
// BUILD: true
// RUN: davit-cc -fopenmp --offload-arch=native -I%root/test/include %s -o program
// RUN: davit-link --extract=module program | grep '^gfx90a' && passes ./program
#include "davit_test.h"

int main(void) {
  int on_device = 0;
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;
  return test_result(on_device);
}
