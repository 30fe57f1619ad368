// A failed assert, an abort or a trap names the kernel and ends the program, whoever waits for the
// failed thread. The same kernels give right answers when nothing fails.
// UNSUPPORTED: host || host-libomp22 || rusticl
// WHY: On the host device these are the C library's own, and end the process by a signal.
// WHY: Rusticl has no 64-bit atomics.
// RUN: passes %exe
// RUN: exits 1 %exe 1 2>&1 | FileCheck %s --check-prefixes=ALL,ASSERT
// RUN: exits 1 %exe 2 2>&1 | FileCheck %s --check-prefixes=ALL,ABORT
// RUN: exits 1 %exe 3 2>&1 | FileCheck %s --check-prefixes=ALL,TRAP
// RUN: exits 1 %exe 4 2>&1 | FileCheck %s --check-prefixes=ALL,ASSERT
// RUN: exits 1 %exe 5 2>&1 | FileCheck %s --check-prefixes=ALL,HEAP
// ASSERT-DAG: failure.cpp:{{[0-9]+}}: {{.*}}checked{{.*}}: assertion `pointer != nullptr' failed
// ABORT-DAG: failure.cpp:41: abort was called
// TRAP-DAG: failure.cpp:51: a trap was executed
// HEAP-DAG: raise LIBOMPTARGET_HEAP_SIZE
// ALL-DAG: {{main|failure.cpp}}
// ALL-DAG: last words
// ALL-NOT: PASS
#include "davit_test.h"

#include <cassert>
#include <cstdlib>

/// The caller must not go on to use the result.
[[gnu::noinline]] static int *checked(int *pointer) {
  assert(pointer != nullptr);
  return pointer;
}

int main(int argc, char **argv) {
  const int fault = argc > 1 ? atoi(argv[1]) : 0;
  int on_device = 0, sum = 0, counts[2] = {}, sizes[2] = {}, items[64] = {};
#pragma omp target teams num_teams(2) thread_limit(8) map(on_device) reduction(+ : sum)
  {
    const int team = omp_get_team_num();
    if (team == 0) {
      on_device = ON_DEVICE;
      puts("last words");
    }
    if (fault == 2 && team == 0)
      abort(); // The workers wait for this thread.
    for (int round = 0; round < 3; ++round) {
#pragma omp parallel reduction(+ : sum)
      {
        const bool chosen = team == 0 && round == 1 && omp_get_thread_num() == sizes[0] - 1;
        sum += *checked(fault == 1 && chosen ? nullptr : &round);
#pragma omp barrier
#pragma omp critical
        {
          if (fault == 3 && chosen)
            __builtin_trap(); // Others wait for the lock.
          ++counts[team];
          sizes[team] = omp_get_num_threads();
        }
#pragma omp barrier
      }
    }
  }
#pragma omp target teams distribute parallel for
  for (int i = 0; i < 64; ++i) {
    int *volatile scratch = new int[fault == 5 ? 1 << 28 : 1]{i};
    *checked(fault == 4 && i % 2 ? nullptr : &items[i]) = *scratch;
    delete[] scratch;
  }
  CHECK(sizes[0] > 0 && counts[0] == 3 * sizes[0] && counts[1] == 3 * sizes[1]);
  CHECK_EQ(sum, 3 * (sizes[0] + sizes[1]));
  CHECK_EQ(items[63], 63);
  return test_result(on_device);
}
