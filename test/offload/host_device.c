// The host device shares the process and libomp with the program, and must not let that show.
// DEVICES: host
// RUN: TMPDIR=$PWD DAVIT_HOST_DEVICES=2 passes %exe && [[ -z $(ls -A) ]]
#include "davit_test.h"

#define EIGHT(USE, x)                                                                              \
  USE(x##0) USE(x##1) USE(x##2) USE(x##3) USE(x##4) USE(x##5) USE(x##6) USE(x##7)
#define MANY(USE) EIGHT(USE, 1) EIGHT(USE, 2) EIGHT(USE, 3) EIGHT(USE, 4) EIGHT(USE, 5)
#define DECLARE(n) long value##n = n;
#define MIX(n) hash = hash * 31 + value##n;

static void check_many_arguments(void) {
  MANY(DECLARE)
  unsigned long hash = 0;
  MANY(MIX)
  const unsigned long expected = hash;
  hash = 0;
#pragma omp target map(tofrom : hash)
  {MANY(MIX)} CHECK_EQ(hash, expected);
}

static void check_region_is_in_no_team(void) {
  int level = -1, iterations = 0;
#pragma omp target map(tofrom : level, iterations)
  {
    level = omp_get_level();
#pragma omp for
    for (int i = 0; i < 100; ++i)
      ++iterations;
  }
  CHECK_EQ(level, 0);
  CHECK_EQ(iterations, 100);
}

int main(void) {
  for (int device = 0; device < 2; ++device) {
    int number = -1;
#pragma omp target device(device) map(from : number)
    number = omp_get_device_num();
    CHECK_EQ(number, device);
  }
  check_many_arguments();
#pragma omp parallel num_threads(3)
  check_region_is_in_no_team();

  int on_device = 0, sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum, on_device) nowait
  for (int i = 0; i < 100; ++i) {
    sum += i;
    on_device += i == 0 && ON_DEVICE;
  }
#pragma omp taskwait
  CHECK_EQ(sum, 4950);
  return test_result(on_device);
}
