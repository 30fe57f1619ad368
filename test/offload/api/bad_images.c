// A damaged, truncated or newer image, or one for another device, gets a message with a remedy.
// DEVICES: pocl && cpu-shape
// REQUIRES: has-compiler
// RUN: export OMP_TARGET_OFFLOAD=mandatory
// RUN: patch() { cp %exe patched; at=$(grep -obUa DAVITIMG patched | head -1 | cut -d: -f1); \
// RUN:   printf "$2" | dd of=patched bs=1 seek=$((at + $1)) conv=notrunc status=none; }; \
// RUN: patch 8 '\x07' && exits 1 ./patched 2>&1 | FileCheck %s --check-prefix=NEWER && \
// RUN: patch 20 '\x01' && exits 1 ./patched 2>&1 | FileCheck %s --check-prefix=TRUNCATED && \
// RUN: patch 41 '!' && exits 1 ./patched 2>&1 | FileCheck %s --check-prefix=DAMAGED && \
// RUN: OMP_TARGET_OFFLOAD=default ./patched 2>&1 | FileCheck %s --check-prefixes=DAMAGED,HOST
// NEWER: has format version 7, and this Davit reads up to 2; upgrade Davit
// TRUNCATED: the device image is truncated: {{.*}} link the program again
// DAMAGED: the device image is damaged: {{.*}} link the program again
// HOST: on the device: 0

// RUN: %exe | FileCheck %s --check-prefix=INTACT
// INTACT: on the device: 1

// RUN: davit-cc -fopenmp --offload-arch=sm_90 %s -I%S/../../include -o foreign
// RUN: exits 1 ./foreign 2>&1 | FileCheck %s --check-prefix=FOREIGN
// FOREIGN: no device can run code for sm_90
// FOREIGN: it needs code built with --offload-arch=spirv64
#include "davit_test.h"

int main(void) {
  int on_device = 0;
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;
  printf("on the device: %d\n", on_device);
}
