// What keeps threads' accesses in order, as far as the IR shows it. Only a real GPU would run it
// wrongly.
//
// RUN: davit-cc -O0 -g -fopenmp --offload-arch=sm_90 -shared -fPIC %s -o library -Xoffload-linker --dump=step
//
// No fence or barrier is said to leave a variable alone, whether -g or the program made it
// `restrict`.
// RUN: grep -E 'call.*(membar|nvvm.barrier)' step.gpu.lowered.ll > fences && not grep noalias fences
//
// Resuming the leader makes a loop with several entries, and none is left.
// RUN: cycles() { opt -passes='print<cycles>' -disable-output "$1" 2>&1; }
// RUN: cycles step.gpu.optimised.ll | grep -c 'entries([^)]* '
// RUN: cycles step.gpu.lowered.ll | not grep 'entries([^)]* '
#include <omp.h>

static void count_twice(long *restrict total) {
#pragma omp single
  ++*total;
#pragma omp single
  ++*total;
}

long in_order(int n) {
  long digits = 0;
#pragma omp target parallel map(digits)
  {
#pragma omp for ordered
    for (int i = 0; i < n; ++i) {
#pragma omp ordered
      digits = 10 * digits + i;
    }
    count_twice(&digits);
  }
  return digits;
}

void some_rows(int *next, int *a, int n) {
#pragma omp target
  for (int y = 0; y < n; ++y) {
    int row;
#pragma omp atomic capture
    row = (*next)++;
    if (row % 3) {
#pragma omp parallel for
      for (int x = 0; x < n; ++x)
        a[row * n + x] = x;
    }
    a[y] += row;
  }
}
