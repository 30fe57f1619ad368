// OpenMP 6.1 lets use_device_ptr choose what a pointer to unmapped memory becomes.
// REQUIRES: clang23
// BUILD: %cc -O2 -fopenmp-version=61 %s -o %exe
#include "davit_test.h"

int main(void) {
  int on_device = 0, unmapped = 0;
  int *absent = &unmapped, *present = &on_device;
#pragma omp target data use_device_ptr(fb_nullify : absent)
  CHECK(absent == NULL);
#pragma omp target data use_device_ptr(fb_preserve : absent)
  CHECK(absent == &unmapped);
#pragma omp target data map(from : on_device)
#pragma omp target data use_device_ptr(fb_nullify : present)
#pragma omp target is_device_ptr(present)
  *present = ON_DEVICE;
  return test_result(on_device);
}
