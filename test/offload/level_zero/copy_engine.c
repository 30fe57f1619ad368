// All queues share one copy engine. A download that waits for a kernel must not wait there, or it
// would hold up every other copy: here, until the test times out.
// DEVICES: level-zero-sim
// TIMEOUT: 60
// RUN: passes %exe && ZE_SIM_OLD_DRIVER=1 passes %exe
#include "davit_test.h"

void *llvm_omp_target_alloc_host(size_t size, int device);

int main(void) {
  int on_device = 0, other = 7;
  int *may_end = llvm_omp_target_alloc_host(sizeof *may_end, 0);
  *may_end = 0;
#pragma omp target data map(to : on_device, other)
  {
#pragma omp target is_device_ptr(may_end) map(on_device) depend(out : on_device) nowait
    {
      while (!__atomic_load_n(may_end, __ATOMIC_ACQUIRE)) {
      }
      on_device = ON_DEVICE;
    }
#pragma omp target update from(on_device) depend(inout : on_device) nowait
    other = 0;
#pragma omp target update from(other)
    __atomic_store_n(may_end, 1, __ATOMIC_RELEASE);
#pragma omp taskwait
  }
  CHECK_EQ(other, 7);
  return test_result(on_device);
}
