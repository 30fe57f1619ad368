// A kernel's seconds are the host's. A device without a clock refuses the kernel by name.
// RUN: %if pocl || level-zero %{ not %exe 2>&1 | FileCheck %s %} %else %{ passes %exe %}
// CHECK: kernel now:{{[0-9]+}} needs a clock, which this device lacks
#include "davit_test.h"

#include <unistd.h>

static int on_device;

static double now(void) {
  double seconds = 0;
#pragma omp target map(from : seconds, on_device)
  {
    seconds = omp_get_wtime();
    on_device = ON_DEVICE;
  }
  return seconds;
}

int main(void) {
  now();
  const double before_first = omp_get_wtime();
  const double first = now();
  const double after_first = omp_get_wtime();
  usleep(200000);
  const double before_second = omp_get_wtime();
  const double elapsed = now() - first;
  CHECK(elapsed > 0.95 * (before_second - after_first));
  CHECK(elapsed < 1.05 * (omp_get_wtime() - before_first));
  return test_result(on_device);
}
