// Tasks inside a region, and regions that are tasks.
#include "parts.h"

static void inside_a_region(void) {
  int chain = 1, grouped = 0, looped = 0, on_device = 0;
#pragma omp target parallel num_threads(2) map(chain, grouped, looped, on_device)
#pragma omp single
  {
    on_device = !omp_is_initial_device();
#pragma omp task depend(out : chain)
    chain += 2;
#pragma omp task depend(inout : chain)
    chain *= 5;
#pragma omp taskwait
#pragma omp taskgroup task_reduction(+ : grouped)
    for (int i = 1; i <= 4; ++i) {
#pragma omp task in_reduction(+ : grouped)
      grouped += i;
    }
#pragma omp taskloop grainsize(3) reduction(+ : looped)
    for (int i = 0; i < 10; ++i)
      looped += i;
  }
  EXPECT(on_device, 1);
  EXPECT(chain, 15);
  EXPECT(grouped, 10);
  EXPECT(looped, 45);
}

static void deferred_regions(void) {
  int digits[8] = {0};
#pragma omp target enter data map(to : digits) nowait depend(out : digits)
  for (int step = 1; step <= 3; ++step) {
#pragma omp target teams loop nowait depend(inout : digits)
    for (int i = 0; i < 8; ++i)
      digits[i] = digits[i] * 10 + step;
  }
#pragma omp target exit data map(from : digits) nowait depend(inout : digits)
#pragma omp taskwait
  EXPECT(digits[7], 123);
}

void check_tasks(void) {
  inside_a_region();
  deferred_regions();
}
