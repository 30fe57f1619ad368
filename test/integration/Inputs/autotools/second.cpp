#include <omp.h>

extern "C" int second() {
  int on_device = 0;
#pragma omp target map(from : on_device)
  on_device = !omp_is_initial_device();
  return on_device;
}
