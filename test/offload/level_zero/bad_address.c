// Where a bad address makes the driver end the program, the checker still names the missing map.
// DEVICES: level-zero-sim
// RUN: ulimit -c 0
// RUN: not %exe 2>&1 | grep 'the device was lost.*-fsanitize=offload'
// RUN: export ZE_SIM_FAULT_ABORTS=1
// RUN: exits 134 %exe
// RUN: { davit-run --check %exe 2>&1 || true; } | FileCheck %s
#include <stdlib.h>

int main(void) {
  int *unmapped = malloc(sizeof *unmapped);
  // CHECK: unmapped{{.*}}not mapped
#pragma omp target
  *unmapped = 1;
}
