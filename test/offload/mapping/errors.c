// A mapping error names the variable, the line and the ranges, and ends the program, even where
// offloading is not mandatory: the host could not stand in without giving a wrong answer.
// DEVICES: host || hsa-sim || cuda
// RUN: OMP_TARGET_OFFLOAD=default exits 1 %exe grow 2>&1 | FileCheck %s --check-prefixes=ALL,GROW
// RUN: exits 1 %exe present 2>&1 | FileCheck %s --check-prefixes=ALL,PRESENT
// RUN: exits 1 %exe update 2>&1 | FileCheck %s --check-prefixes=ALL,UPDATE
// RUN: exits 1 %exe negative 2>&1 | FileCheck %s --check-prefixes=ALL,NEGATIVE
// RUN: exits 1 %exe huge 2>&1 | FileCheck %s --check-prefixes=ALL,HUGE
// RUN: exits 1 %exe stride 2>&1 | FileCheck %s --check-prefixes=ALL,STRIDE
// RUN: exits 1 %exe null 2>&1 | FileCheck %s --check-prefixes=ALL,NULL
// ALL: on the device: 1
#include "davit_test.h"

#include <string.h>

int main(int argc, char **argv) {
  int a[16] = {0}, *p = a, on_device = 0;
  const char *mistake = argc > 1 ? argv[1] : "";
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;
  fprintf(stderr, "on the device: %d\n", on_device);

  if (!strcmp(mistake, "grow")) {
#pragma omp target enter data map(to : a[0 : 8])
    // GROW: error: target at {{.*}}errors.c:[[@LINE+3]] on device 0
    // GROW-SAME: 'p[4:8]' at [0x{{.*}}) (32 bytes) overlaps 'a[0:8]' at [0x{{.*}}) (32 bytes)
    // GROW-SAME: map the whole range the first time
#pragma omp target map(p[4 : 8])
    p[4] = 1;
  } else if (!strcmp(mistake, "present")) {
    // PRESENT: errors.c:[[@LINE+1]] {{.*}} 'a' at {{.*}} (64 bytes) has the 'present' modifier
#pragma omp target enter data map(present, to : a)
  } else if (!strcmp(mistake, "update")) {
    // UPDATE: target update at {{.*}}:[[@LINE+1]] {{.*}} 'a[2:3]' {{.*}} is not mapped
#pragma omp target update from(present : a[2 : 3])
  } else if (!strcmp(mistake, "stride")) {
    // STRIDE: 'a[9:3:-argc]' has a stride of -8 bytes; a stride must be positive
#pragma omp target update to(a[9 : 3 : -argc])
  } else if (!strcmp(mistake, "null")) {
    p = NULL;
    // NULL: 'p[2:4]' is reached through a null pointer; allocate it first
#pragma omp target enter data map(to : p[2 : 4])
  } else {
    const long length = strcmp(mistake, "huge") ? -argc : 1L << 50;
    // NEGATIVE: 'p[0:length]' has a negative length (-8 bytes)
    // HUGE: 'p[0:length]': out of memory for 4.0 PiB on a device with {{.*}} map less data
#pragma omp target enter data map(alloc : p[0 : length])
  }
  // ALL-NOT: carried on
  puts("carried on");
}
