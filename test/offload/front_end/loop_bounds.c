// Loops whose bounds go wrong in Clang's arithmetic.
#include "davit_test.h"

static int empty_taskloops(unsigned zero) {
  int runs = 0, on_device = 0;
#pragma omp target map(runs, on_device)
  {
    on_device = ON_DEVICE;
#pragma omp taskloop grainsize(1) shared(runs)
    for (unsigned i = 0; i < zero; ++i)
      runs = 1;
    int kept = 77;
#pragma omp taskloop lastprivate(kept)
    for (unsigned i = 0; i < zero; ++i)
      kept = i;
    runs += kept - 77;
#pragma omp taskloop grainsize(1) shared(runs)
    for (unsigned long i = zero + 9; i < zero + 2; i += 2)
      runs = 2;
#pragma omp taskloop grainsize(1) collapse(2) shared(runs)
    for (int i = 100000; i < (int)zero; ++i)
      for (int j = 100000; j < (int)zero; ++j)
        runs = 3;
  }
  CHECK_EQ(runs, 0);
  return on_device;
}

static void non_rectangular(int one) {
  const unsigned char top = 254 * one;
  const unsigned long six = 6 * one;
  long narrow = 0, downward = 0, empty = 0;
#pragma omp target teams distribute parallel for collapse(2) reduction(+ : narrow)
  for (unsigned char i = top - 20; i < top; ++i)
    for (unsigned char j = i; j < top; ++j)
      ++narrow;
  CHECK_EQ(narrow, 20 * 21 / 2);
#pragma omp target parallel for collapse(2) reduction(+ : downward) num_threads(3)
  for (unsigned long i = 0; i <= six; ++i)
    for (unsigned long j = i; 0 < j; --j)
      downward += j;
  CHECK_EQ(downward, 1 + 3 + 6 + 10 + 15 + 21);
#pragma omp target parallel for collapse(2) reduction(+ : empty) num_threads(3)
  for (unsigned long i = 0; i < six; ++i)
    for (unsigned long j = i + 9; j < six; ++j)
      ++empty;
  CHECK_EQ(empty, 0);
}

static void chunks_of_one(int one) {
  int sum = 0;
#pragma omp target teams distribute parallel for schedule(static, 1) num_teams(2) thread_limit(1)  \
    reduction(+ : sum)
  for (int i = 0; i < 100 * one; ++i)
    sum += i;
  CHECK_EQ(sum, 4950);
}

int main(int argc, char **argv) {
  (void)argv;
  const int on_device = empty_taskloops(argc - 1);
  non_rectangular(argc);
  chunks_of_one(argc);
  return test_result(on_device);
}
