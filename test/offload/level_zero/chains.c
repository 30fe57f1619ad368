// In a chain of regions few commands make their results visible to the host, and with in-order
// lists few have an event at all.
// DEVICES: level-zero-sim
// RUN: costs() { ZE_SIM_COSTS=1 passes %exe 2>log && read -r _ events _ flushes _ < <(grep ^costs log); }
// RUN: costs && ((events < 50))
// RUN: ZE_SIM_OLD_DRIVER=1 costs && ((events > 500 && flushes < 50))
//
// The validation layer of an older loader refuses in-order lists.
// RUN: LD_LIBRARY_PATH=%deps/links/libstdcxx costs && ((events > 500 && flushes < 50))
#include "davit_test.h"

int main(void) {
  int on_device = 0;
  unsigned value = 1, expected = 1;
#pragma omp target data map(value, on_device)
  {
    for (unsigned step = 0; step < 500; ++step) {
      expected = 3 * expected + step;
#pragma omp target map(value, on_device) depend(inout : value) nowait
      {
        value = 3 * value + step;
        on_device = ON_DEVICE;
      }
    }
#pragma omp taskwait
  }
  CHECK_EQ(value, expected);
  return test_result(on_device);
}
