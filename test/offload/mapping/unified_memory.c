// `requires unified_shared_memory` works on a device that can use the host's memory, and any other
// device is refused with the reason.
// RUN: %if hsa-sim %{ HSA_XNACK=1 passes %exe %} %else %{ true %}
// RUN: %if host %{ passes %exe %} %else %{ true %}
// RUN: %if sim %{ exits 1 %exe 2>&1 | FileCheck %s %} %else %{ true %}
// DEVICES: host || sim
// CHECK: requires unified_shared_memory, and this device cannot use the host's memory
#include "davit_test.h"

#include <stdlib.h>

#pragma omp requires unified_shared_memory

int global = 3;
#pragma omp declare target(global)

int main(void) {
  struct {
    int *numbers;
  } holder = {calloc(2, sizeof(int))};
  int on_device = 0, copied = 1, *nearby = &copied;
  global = 4;
#pragma omp target map(from : on_device) map(close, to : nearby[0 : 1])
  {
    on_device = ON_DEVICE;
    holder.numbers[1] = global++ + (*nearby)++;
  }
  CHECK(holder.numbers[1] == 5 && global == 5 && copied == 1);
  CHECK(omp_target_is_accessible(holder.numbers, sizeof(int), omp_get_default_device()));
  free(holder.numbers);
  return test_result(on_device);
}
