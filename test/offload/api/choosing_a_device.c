// OMP_TARGET_OFFLOAD, OMP_DEFAULT_DEVICE and DAVIT_DEVICES, as people type them, and what happens
// when they leave no device. The host stands in only where that is allowed, and says so once.
// DEVICES: host
// RUN: export OMP_TARGET_OFFLOAD=mandatory
// RUN: DAVIT_HOST_DEVICES=3 OMP_DEFAULT_DEVICE=2 %exe | FileCheck %s -DRAN='2 of 3'
// RUN: DAVIT_HOST_DEVICES=3 DAVIT_DEVICES=' Host : 2 , HOST:0' %exe | FileCheck %s -DRAN='0 of 2'
// RUN: OMP_DEFAULT_DEVICE=1 %exe 2>&1 | FileCheck %s -DRAN='the host' --implicit-check-not=davit:
// RUN: OMP_TARGET_OFFLOAD=' Disabled ' %exe 2>&1 | FileCheck %s -DRAN='the host' --implicit-check-not=davit:
// CHECK-COUNT-2: ran on [[RAN]]

// RUN: OMP_DEFAULT_DEVICE=7 exits 1 %exe 2>&1 | FileCheck %s --check-prefix=NUMBER
// NUMBER: error: target at {{.*}} is mandatory: there is no device 7; there are 1

// RUN: DAVIT_DEVICES=cdua exits 1 %exe 2>&1 | FileCheck %s --check-prefix=TYPO
// TYPO: there is no plugin 'cdua'; did you mean
// TYPO: error: {{.*}} no device can run code for host
// TYPO: DAVIT_DEVICES=cdua selects no device

// RUN: OMP_TARGET_OFFLOAD= DAVIT_DEVICES=host:5 %exe 2>&1 | FileCheck %s --check-prefix=FALLBACK
// FALLBACK: warning: target at {{.*}} runs on the host
// FALLBACK-NOT: warning
// FALLBACK-COUNT-2: ran on the host

// RUN: DAVIT_DEVICE=host DAVIT_STRICT=maybe %exe 2>&1 | FileCheck %s --check-prefix=SETTINGS
// SETTINGS: DAVIT_STRICT=maybe is not valid, so off is used
// SETTINGS: DAVIT_DEVICE is not a setting of Davit and has no effect; did you mean DAVIT_DEVICES?
#include "davit_test.h"

int main(void) {
  for (int i = 0; i < 2; ++i) {
    int number = -1;
#pragma omp target map(from : number)
    number = ON_DEVICE ? omp_get_device_num() : -1;
    if (number < 0)
      puts("ran on the host");
    else
      printf("ran on %d of %d\n", number, omp_get_num_devices());
  }
}
