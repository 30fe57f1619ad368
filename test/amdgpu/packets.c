// What a launch asks of the GPU's caches, and where its arguments are.
// DEVICES: hsa-sim
// RUN: export HSA_SIM_TRACE=1
// RUN: passes %exe 2>&1 | FileCheck %s --implicit-check-not='in device memory'
// CHECK: running {{.*}}first{{.*}} on GPU 0{{$}}
// CHECK: running {{.*}}next{{.*}}, which holds its writes
// CHECK: a barrier releases the writes
// CHECK: copying 4 bytes
//
// Where a run of kernels is cut depends on timing, but no copy may see the middle of one.
// RUN: passes %exe 2>&1 | awk '/running/ { held = /holds/ } /releases/ { held = 0 } \
// RUN:   /copying/ && held { early = 1 } END { exit early || held }'
//
// On an MI300 this is the default. The host must be able to reach the memory.
// RUN: export HIP_FORCE_DEV_KERNARG=1
// RUN: HSA_SIM_LARGE_BAR=1 passes %exe 2>&1 | grep -c 'arguments in device memory' | grep -x 41
// RUN: passes %exe 2>&1 | FileCheck %s --implicit-check-not='in device memory'
#include "davit_test.h"

void *llvm_omp_target_alloc_host(size_t size, int device);

static int count;

static void first(int *go) {
#pragma omp target nowait depend(inout : count) map(alloc : count) is_device_ptr(go)
  {
    while (!__atomic_load_n(go, __ATOMIC_RELAXED)) {
    }
    count = ON_DEVICE;
  }
}

static void next(int times) {
  for (int i = 0; i < times; ++i) {
#pragma omp target nowait depend(inout : count) map(alloc : count)
    count += 10;
  }
}

int main(void) {
  int *go = llvm_omp_target_alloc_host(sizeof(int), omp_get_default_device());
  *go = 0;
#pragma omp target enter data map(to : count)
  first(go);
  next(20);
#pragma omp target update from(count) nowait depend(inout : count)
  next(20);
  __atomic_store_n(go, 1, __ATOMIC_RELAXED);
#pragma omp taskwait
  CHECK_EQ(count, 201);
#pragma omp target exit data map(from : count)
  return test_result(count - 400);
}
