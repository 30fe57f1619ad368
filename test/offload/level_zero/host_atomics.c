// A Max or an Arc A-series GPU has no atomic operations on host memory. A kernel that would make
// one is refused, while one that makes them elsewhere runs.
// DEVICES: level-zero-sim
// RUN: passes %exe argument && passes %exe loaded
// RUN: export ZE_SIM_NO_HOST_ATOMICS=1
// RUN: passes %exe
// RUN: not %exe argument 2>&1 | FileCheck %s --implicit-check-not=level-zero-sim:
//
// An address that a kernel reads from memory is not seen, and the test driver faults.
// RUN: not %exe loaded 2>&1 | grep 'a kernel made an atomic operation on host memory'
//
// Output beyond the device's buffer would need them too, so it is dropped with a warning.
// RUN: %exe print 2>&1 >/dev/null | grep 'calls of printf were dropped'
//
// RUN: for devices in level_zero opencl:gpu; do \
// RUN:   not %root/test/level_zero/no-hardware pvc env DAVIT_DEVICES=$devices %exe argument 2>&1 \
// RUN:     | FileCheck %s || exit; done
#include "davit_test.h"

#include <string.h>

void *llvm_omp_target_alloc_host(size_t size, int device);
void *llvm_omp_target_alloc_shared(size_t size, int device);

enum { kCount = 64 };
static int on_device;

static void count_parities(int *bins, const int *values) {
  // CHECK: host_atomics.c:[[@LINE+1]]{{.*}}atomic operation on pinned host memory
#pragma omp target teams distribute parallel for is_device_ptr(bins, values) map(on_device)
  for (int i = 0; i < kCount; ++i) {
#pragma omp atomic
    ++bins[values[i] % 2];
    if (i == 0)
      on_device = ON_DEVICE;
  }
}

#define TIMES_4(text) text text text text
#define TIMES_64(text) TIMES_4(TIMES_4(TIMES_4(text)))

int main(int count, char **arguments) {
  const char *mode = count > 1 ? arguments[1] : "";
  const int is_pinned = !strcmp(mode, "argument");
  int *values = llvm_omp_target_alloc_host(kCount * sizeof(int), 0);
  int *bins = (is_pinned ? llvm_omp_target_alloc_host : llvm_omp_target_alloc_shared)(8, 0);
  for (int i = 0; i < kCount; ++i)
    values[i] = i;
  bins[0] = bins[1] = 0;
  count_parities(bins, values);
  CHECK_EQ(bins[1], kCount / 2);

  int sum = 0;
#pragma omp target teams distribute parallel for is_device_ptr(values) reduction(+ : sum)
  for (int i = 0; i < kCount; ++i)
    sum += values[i]++;
  CHECK_EQ(sum, kCount * (kCount - 1) / 2);
  CHECK_EQ(values[0], 1);

  if (!strcmp(mode, "loaded")) {
    int *holder[1] = {values};
#pragma omp target map(to : holder)
#pragma omp atomic
    ++*holder[0];
    CHECK_EQ(values[0], 2);
  }
  if (!strcmp(mode, "print")) {
#pragma omp target
    for (int line = 0; line < 5000; ++line)
      printf("%" TIMES_64(TIMES_64("-")) "d\n", line);
  }
  return test_result(on_device);
}
