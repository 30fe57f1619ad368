// One region of each kind that a runtime launches differently, in OpenMP that Clang 16 knows.
#include "davit_test.h"

enum { kCount = 600 };

int factor = 1;
#pragma omp declare target(factor)

int main(void) {
  factor = 3;
#pragma omp target update to(factor)

  int values[kCount], sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) map(from : values) nowait
  for (int i = 0; i < kCount; ++i) {
    values[i] = factor * i;
    sum += i;
  }

  int on_device = 0, threads = 0, arrived = 0;
#pragma omp target map(tofrom : on_device, threads, arrived) nowait
  {
    on_device = ON_DEVICE;
#pragma omp parallel num_threads(4)
    {
#pragma omp atomic
      ++arrived;
      if (omp_get_thread_num() == 0)
        threads = omp_get_num_threads();
    }
  }
#pragma omp taskwait
  CHECK_EQ(sum, kCount * (kCount - 1) / 2);
  CHECK(threads > 0);
  CHECK_EQ(arrived, threads);

  // A section that does not start at its base, and a result that has to be fetched.
  int *tail = values;
#pragma omp target teams distribute num_teams(3) map(tofrom : tail[100 : kCount - 100])
  for (int i = 100; i < kCount; ++i)
    tail[i] += 1;
  for (int i = 0; i < kCount; ++i)
    CHECK_EQ(values[i], 3 * i + (i >= 100));
#pragma omp target
  factor *= 2;
  CHECK_EQ(factor, 3);
#pragma omp target update from(factor)
  CHECK_EQ(factor, 6);
  return test_result(on_device);
}
