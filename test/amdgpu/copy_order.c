// A copy engine is never left to wait for a kernel: it can miss the wait, it holds up all other
// copies meanwhile, and it takes only five signals.
// DEVICES: hsa-sim
// RUN: export HSA_SIM_KERNEL_SECONDS=20
// RUN: HSA_SIM_EARLY_COPIES=1 passes %exe 1
// RUN: passes %exe 1
// RUN: passes %exe 7
#include "davit_test.h"

#include <stdlib.h>

void *llvm_omp_target_alloc_host(size_t size, int device);

int main(int argc, char **argv) {
  const int kernels = (int)strtol(argv[argc - 1], NULL, 10);
  int *flags = llvm_omp_target_alloc_host(2 * sizeof(int), omp_get_default_device());
  int on_device = 0, other = 5, results[7] = {0};
  flags[0] = flags[1] = 0;
#pragma omp target enter data map(to : results, other)
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;

  for (int k = 0; k < kernels; ++k) {
#pragma omp target nowait depend(out : results[k]) map(alloc : results) is_device_ptr(flags)
    {
      while (!__atomic_load_n(&flags[0], __ATOMIC_RELAXED)) {
      }
      results[k] = k + 1;
    }
  }
#pragma omp target update from(results) nowait depend(iterator(k = 0 : kernels), inout : results[k])
#pragma omp target nowait depend(in : results[0]) is_device_ptr(flags)
  __atomic_store_n(&flags[1], 1, __ATOMIC_RELAXED);

  // The kernels end only after this download, which was queued behind theirs.
  other = 0;
#pragma omp target update from(other)
  CHECK_EQ(other, 5);
  __atomic_store_n(&flags[0], 1, __ATOMIC_RELAXED);
  // The chain goes on although this thread does not wait for it.
  while (!__atomic_load_n(&flags[1], __ATOMIC_RELAXED)) {
  }
#pragma omp taskwait
  for (int k = 0; k < kernels; ++k)
    CHECK_EQ(results[k], k + 1);
  return test_result(on_device);
}
