// Atomics are right on memory where the GPU's own instructions do nothing, and with subnormals,
// which its addition of floats drops.
// DEVICES: amdgcn
// BUILD: %cc -O2 %s -o %exe
// BUILD: %cc -O2 %s -o trusting -fno-atomic-fine-grained-memory -fno-atomic-remote-memory
// RUN: passes %exe
//
// These flags promise that all of it is the GPU's own memory.
// RUN: %if hsa-sim %{ exits 1 %out/trusting 2>&1 | grep 'bits is 0, not' %}
#include "davit_test.h"

#include <float.h>

void *llvm_omp_target_alloc_host(size_t size, int device);
void *llvm_omp_target_alloc_shared(size_t size, int device);

enum { kThreads = 100 };

typedef struct Totals {
  double sum;
  float small_sum, tiny_sum, cancelled;
  int count, debt, largest;
  unsigned bits;
  struct Totals *self;
} Totals;

#define UPDATE(totals, i)                                                                          \
  _Pragma("omp atomic")(totals)->sum += 0.5;                                                       \
  _Pragma("omp atomic")(totals)->small_sum += 2;                                                   \
  _Pragma("omp atomic")(totals)->tiny_sum += FLT_TRUE_MIN * (float)(i);                            \
  _Pragma("omp atomic")(totals)->count += 1;                                                       \
  _Pragma("omp atomic")(totals)->debt -= (i);                                                      \
  _Pragma("omp atomic")(totals)->bits |= 1U << (i) % 32;                                           \
  _Pragma("omp atomic compare") if ((totals)->largest < (i)) { (totals)->largest = (i); }

/// Updates `totals`, which `pointer` is `offset` bytes before.
static int update(Totals *totals, char *pointer, long offset) {
  const int device = omp_get_default_device(), host = omp_get_initial_device();
  Totals seen = {.cancelled = 1.5F * FLT_MIN, .self = totals};
  omp_target_memcpy(totals, &seen, sizeof seen, 0, 0, device, host);
  int on_device = 0;
#pragma omp target teams distribute parallel for is_device_ptr(pointer) map(tofrom : on_device)
  for (int i = 0; i < kThreads; ++i) {
    Totals *direct = (Totals *)(pointer + offset);
    UPDATE(direct, i)
    UPDATE(direct->self, i)
    if (i == 0) {
      on_device = ON_DEVICE;
#pragma omp atomic
      direct->cancelled += -FLT_MIN;
    }
  }
  omp_target_memcpy(&seen, totals, sizeof seen, 0, 0, host, device);
  CHECK(seen.sum == kThreads);
  CHECK(seen.small_sum == 4 * kThreads);
  CHECK(seen.tiny_sum == FLT_TRUE_MIN * kThreads * (kThreads - 1));
  CHECK(seen.cancelled == 0.5F * FLT_MIN);
  CHECK_EQ(seen.count, 2 * kThreads);
  CHECK_EQ(seen.debt, -kThreads * (kThreads - 1));
  CHECK_EQ(seen.bits, ~0U);
  CHECK_EQ(seen.largest, kThreads - 1);
  return on_device;
}

int main(void) {
  const int device = omp_get_default_device();
  Totals *own = omp_target_alloc(sizeof *own, device);
  Totals *pinned = llvm_omp_target_alloc_host(sizeof *pinned, device);
  Totals *shared = llvm_omp_target_alloc_shared(sizeof *shared, device);
  update(pinned, (char *)pinned, 0);
  update(shared, (char *)shared, 0);
  // It is the address that counts, and not the pointer that it was reached from.
  update(pinned, (char *)own, (long)pinned - (long)own);
  return test_result(update(own, (char *)own, 0));
}
