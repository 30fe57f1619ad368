// Lanes exchange values and vote. A device without the means refuses the kernel by name.
// BUILD: %cxx -O2 -fopenmp-extensions %s -o %exe
// RUN: %if pocl || intel-cpu || level-zero-sim %{ not %exe 2>&1 | FileCheck %s %} %else %{ passes %exe %}
// UNSUPPORTED: host || host-libomp22
// WHY: Clang accepts ompx_bare only for GPU targets.
// CHECK: kernel main:{{[0-9]+}} needs sub-group shuffles, which this device lacks
#include "davit_test.h"

#include <ompx.h>

int main() {
  constexpr int kThreads = 64, kWidth = 4;
  double sums[kThreads];
  uint64_t votes[kThreads];
  int on_device = 0;
  // Any device takes a program that has this kernel.
#pragma omp target map(from : on_device)
  on_device = 0;
#pragma omp target teams ompx_bare num_teams(1) thread_limit(kThreads) map(sums, votes, on_device)
  {
    const int thread = ompx::thread_id_x();
    double sum = thread + 0.5;
    for (int distance = kWidth / 2; distance > 0; distance /= 2)
      sum += ompx::shfl_down_sync(UINT64_MAX, sum, distance, kWidth);
    sums[thread] = sum;
    votes[thread] = ompx::ballot_sync(UINT64_MAX, thread % kWidth == 1);
    if (thread == 0)
      on_device = ON_DEVICE;
  }
  for (int thread = 0; thread < kThreads; thread += kWidth) {
    CHECK_EQ(sums[thread], kWidth * thread + 8);
    CHECK_EQ(votes[thread] & 0xf, 2);
  }
  return test_result(on_device);
}
