// On a discrete GPU, Intel's driver moves every shared allocation, whole, for a launch that
// declares that it uses any. Launches that cannot reach one leave them on the host.
// DEVICES: level-zero-sim
// RUN: passes %exe
// RUN: ZE_SIM_OLD_DRIVER=1 passes %exe
//
// Intel's real drivers move an array for the two launches that use it, and not for the others.
// RUN: moves() { %root/test/level_zero/no-hardware pvc env DAVIT_DEVICES=$1 \
// RUN:   PrintUmdSharedMigration=1 %exe alternate | grep -c 'from CPU to GPU'; }
// RUN: [[ $(moves level_zero) == 2 && $(moves opencl:gpu) == 2 ]]
#include "davit_test.h"

void *llvm_omp_target_alloc_host(size_t size, int device);
void *llvm_omp_target_alloc_shared(size_t size, int device);

enum { kCount = 256 };
static int on_device;

static int *shared_zeros(void) {
  int *values = llvm_omp_target_alloc_shared(kCount * sizeof(int), 0);
  for (int i = 0; i < kCount; ++i)
    values[i] = 0;
  return values;
}

static void increment(int *values, int first) {
#pragma omp target teams distribute parallel for is_device_ptr(values)
  for (int i = first; i < first + kCount; ++i)
    ++values[i];
}

// One kernel takes each kind of memory in turn, on the same queue.
static void alternate(int *private) {
  int *shared = shared_zeros();
  for (int round = 0; round < 8; ++round) {
    ++shared[0];
    increment(round % 4 == 0 ? shared : private, 0);
  }
  CHECK_EQ(shared[0], 10);
}

static void unrelated_launches_lose_no_write(int *private) {
  volatile int *shared = shared_zeros();
  int done = 0, writes = 0;
#pragma omp parallel sections num_threads(2)
  {
#pragma omp section
    {
      for (int round = 0; round < 30; ++round)
        increment(private, 0);
      __atomic_store_n(&done, 1, __ATOMIC_RELAXED);
    }
#pragma omp section
    for (; !__atomic_load_n(&done, __ATOMIC_RELAXED); ++writes)
      ++shared[0];
  }
  CHECK_EQ(shared[0], writes);
}

static void every_way_of_reaching_it_counts(void) {
  int *shared = shared_zeros();
  shared[0] = 10;
  increment(shared - 100, 100);
  CHECK_EQ(shared[0]++, 11);

  struct {
    int *values;
    size_t address;
  } holder = {shared, (size_t)shared};
#pragma omp target map(to : holder) map(from : on_device)
  {
    ++holder.values[0];
    on_device = ON_DEVICE;
  }
  CHECK_EQ(shared[0]++, 13);
#pragma omp target map(to : holder)
  ++*(int *)holder.address;
  CHECK_EQ(shared[0], 15);
}

static void the_host_uses_one_array_while_a_kernel_has_another(void) {
  int *kernels = shared_zeros(), *hosts = shared_zeros();
  int *may_end = llvm_omp_target_alloc_host(sizeof(int), 0);
  *may_end = 0;
#pragma omp target is_device_ptr(kernels, may_end) nowait
  {
    while (!__atomic_load_n(may_end, __ATOMIC_ACQUIRE)) {
    }
    kernels[0] = 1;
  }
  hosts[0] = 2;
  __atomic_store_n(may_end, 1, __ATOMIC_RELEASE);
#pragma omp taskwait
  CHECK_EQ(kernels[0], 1);
  CHECK_EQ(hosts[0], 2);
}

int main(int count, char **arguments) {
  int *private = omp_target_alloc(kCount * sizeof(int), 0);
  alternate(private);
  if (count > 1)
    return 0;
  unrelated_launches_lose_no_write(private);
  every_way_of_reaching_it_counts();
  the_host_uses_one_array_while_a_kernel_has_another();
  return test_result(on_device);
}
