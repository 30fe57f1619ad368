// DAVIT_STRICT, under which this suite runs, makes a forgotten map show on devices that share the
// host's memory. Without it an unmapped pointer keeps its value, as OpenMP 5.1 says.
// DEVICES: host || pocl || intel-cpu
// RUN: DAVIT_STRICT=1 %exe | FileCheck %s --check-prefix=STRICT
// RUN: DAVIT_STRICT=' Off' %exe | FileCheck %s --check-prefix=PLAIN
// STRICT: on device 1, pointer kept 0, never copied 0xfbfbfbfb
// PLAIN: on device 1, pointer kept 1
#include "davit_test.h"

#include <stdint.h>
#include <stdlib.h>

int main(void) {
  int on_device = 0, kept = 0, *unmapped = malloc(sizeof(int));
  unsigned never_copied = 7;
  const uintptr_t address = (uintptr_t)unmapped;
#pragma omp target map(from : on_device, kept, never_copied)
  {
    on_device = ON_DEVICE;
    kept = (uintptr_t)unmapped == address;
  }
  printf("on device %d, pointer kept %d, never copied %#x\n", on_device, kept, never_copied);
  free(unmapped);
}
