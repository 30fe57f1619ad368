// `requires unified_shared_memory` works on a device that can use the host's memory, and any other
// device is refused with the reason.
// RUN: %if sim %{ exits 1 %exe 2>&1 | FileCheck %s %}
// RUN: %if !level-zero-sim %{ HSA_XNACK=1 DAVIT_LEND_MEMORY=on passes %exe %}
// DEVICES: host || sim || cuda || opencl && cpu-shape
// CHECK: requires unified_shared_memory, and this device cannot use the host's memory
#include "davit_test.h"

#include <stdlib.h>

#pragma omp requires unified_shared_memory

int global = 3;
#pragma omp declare target(global)

/// The C library gives a block this large pages of its own, and then the same address again.
static void fresh_pages_at_an_old_address(void) {
  enum { COUNT = 10 << 20 };
  for (int round = 1; round <= 2; ++round) {
    int *block = malloc(COUNT * sizeof(int));
    block[0] = round;
#pragma omp target
    block[COUNT - 1] = 10 * block[0];
    CHECK_EQ(block[COUNT - 1], 10 * round);
    free(block);
  }
}

int main(void) {
  const int device = omp_get_default_device();
  struct {
    int *numbers, *allocated;
    const char *text;
  } holder = {calloc(2, sizeof(int)), omp_target_alloc(sizeof(int), device), "abc"};
  int on_device = 0, copied = 1, *nearby = &copied;
  global = 4;
  *holder.allocated = 1;
#pragma omp target map(from : on_device) map(close, to : nearby[0 : 1])
  {
    on_device = ON_DEVICE;
    holder.numbers[1] = global++ + (*nearby)++;
    *holder.allocated += holder.text[1];
  }
  CHECK(holder.numbers[1] == 5 && global == 5 && copied == 1);
  CHECK_EQ(*holder.allocated, 'c');
  CHECK(omp_target_is_accessible(holder.numbers, sizeof(int), device));
  free(holder.numbers);
  omp_target_free(holder.allocated, device);
  fresh_pages_at_an_old_address();
  return test_result(on_device);
}
