// LIBOMPTARGET_DEBUG, each bit of LIBOMPTARGET_INFO, and the routines that go with them.
// DEVICES: host || (pocl && cpu-shape) || cuda
// RUN: LIBOMPTARGET_DEBUG=1 %exe 2>&1 | FileCheck %s --check-prefix=DEBUG
// DEBUG: init: loading plugin
// DEBUG: init: opening device 0
// DEBUG: created the mapping of 'data'
// DEBUG: copying 'data' to the device
// DEBUG: launching main:
// DEBUG: deinit: closing device 0
// DEBUG: deinit: stopping plugin

// RUN: only() { LIBOMPTARGET_INFO=$1 %exe 2>&1 | FileCheck %s --check-prefix=$2 --implicit-check-not=davit:; }; \
// RUN: only 1 ARGUMENTS && only 2 EXISTS && only 4 TABLE && only 0x8 CHANGES && only 16 LAUNCH && only 32 COPIES
// ARGUMENTS: davit: device 0: target enter data at {{.*}}trace.c:
// ARGUMENTS: davit: device 0: to(data), 16 bytes
// ARGUMENTS: davit: device 0: target at
// ARGUMENTS: davit: device 0: tofrom(data), 16 bytes, implicit
// ARGUMENTS: davit: device 0: target exit data at
// EXISTS: davit: device 0: found the mapping of 'data': {{.*}} 1 references, 1 holds
// EXISTS: davit: device 0: released the mapping of 'data': {{.*}} 1 references, 0 holds
// TABLE: davit: device 0: mappings:
// TABLE: 16 1 0 data
// CHANGES: davit: device 0: created the mapping of 'data'
// CHANGES: davit: device 0: removed the mapping of 'data'
// LAUNCH: davit: device 0: launching main:{{[0-9]+}} with 1 teams of
// COPIES: davit: device 0: copying 'data' to the device: {{.*}} 16 bytes
// COPIES: davit: device 0: copying 'data' to the host

// RUN: %exe calls 2>&1 | FileCheck %s --check-prefixes=TABLE,LATE --implicit-check-not=davit:
// LATE: davit: device 0: copying 'data' to the host
// LATE: PASS

// RUN: LIBOMPTARGET_INFO=-1 OMPI_COMM_WORLD_RANK=3 %exe many threads 2>&1 > /dev/null \
// RUN:   | grep -v '^  ' | not grep -vE '^davit\[3\]: device 0: ([^d]|d[^a]|da[^v])*$'
#include "davit_test.h"

void __tgt_set_info_flag(unsigned flags);
void ompx_dump_mapping_tables(void);

int main(int argc, char **argv) {
  int data[4] = {0};
#pragma omp target enter data map(to : data)
#pragma omp parallel for num_threads(4) if (argc > 2)
  for (int i = 0; i < (argc > 2 ? 200 : 1); ++i) {
#pragma omp target
    data[0] = ON_DEVICE;
  }
  if (argc == 2) {
    ompx_dump_mapping_tables();
    __tgt_set_info_flag(32);
  }
#pragma omp target exit data map(from : data)
  return test_result(data[0]);
}
