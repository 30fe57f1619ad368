// Dependent regions do not wait on the host: while the first kernel is still running, the thread
// that meets the others gives them all to the driver. That holds under the profiler too.
//
// DEVICES: !host && !checked
// UNSUPPORTED: nvidia-opencl
// WHY: that driver pins a queue's staging memory only once the first kernel has ended
// RUN: source %root/test/lifecycle/Inputs/common.sh
// RUN: traced() { HOSTILE_TRACE=1 releases_all succeeds %exe && FileCheck %s <err; }
// RUN: traced
// RUN: DAVIT_REPORT=profile traced
//
// Only where the regions branch and join does a queue wait for an event.
// CHECK:          the first kernel is running
// CHECK-COUNT-60: hostile: launch
// CHECK:          the chain is queued
// CHECK:          hostile: queue_wait_event
// CHECK:          hostile: queue_wait_event
// CHECK:          hostile: copy
// CHECK:          all is queued
#include "davit_test.h"

void *llvm_omp_target_alloc_host(size_t size, int device);
void llvm_omp_target_free_host(void *memory, int device);

static unsigned a, b, c;
static int on_device;

static void step(unsigned *to, const unsigned *from) {
#pragma omp target depend(in : from[0]) depend(inout : to[0]) nowait
  *to = 3 * *to + *from + 1;
}

static void run(int *may_end) {
#pragma omp target is_device_ptr(may_end) depend(out : a) map(present, alloc : on_device) nowait
  {
    for (int seen = 0; !seen;) {
#pragma omp atomic read seq_cst
      seen = *may_end;
    }
    on_device = ON_DEVICE;
  }
  fputs("the first kernel is running\n", stderr);
  for (int i = 0; i < 60; ++i)
    step(&a, &a);
  fputs("the chain is queued\n", stderr);
  step(&b, &a);
  step(&c, &a);
  step(&b, &c);
#pragma omp target update from(b) depend(inout : b) nowait
  fputs("all is queued\n", stderr);
  __atomic_store_n(may_end, 1, __ATOMIC_SEQ_CST);
#pragma omp taskwait
}

int main(void) {
  const int device = omp_get_default_device();
  int *may_end = llvm_omp_target_alloc_host(sizeof *may_end, device);
  *may_end = 0;
#pragma omp target data map(to : a, b, c) map(from : on_device)
  run(may_end);
  llvm_omp_target_free_host(may_end, device);

  unsigned first = 0;
  for (int i = 0; i < 60; ++i)
    first = 4 * first + 1;
  CHECK_EQ(b, 4 * (first + 1) + 1);
  return test_result(on_device);
}
