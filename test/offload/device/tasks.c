// Tasks inside a target region: data environments, dependences, groups and taskloop.
#include "device_test.h"

enum { N = 20 };

int main(void) {
  int runs[N] = {0}, per_thread[4] = {0}, chain = 1, grouped = 0, looped = 0, last = 0;
#pragma omp target parallel num_threads(4) defaultmap(tofrom : scalar)
  {
    int mine[3] = {omp_get_thread_num(), 1, 2};
#pragma omp task firstprivate(mine)
    per_thread[mine[0]] = mine[0] + mine[2]++;
#pragma omp taskwait
    EXPECT(mine[2] == 2 && per_thread[mine[0]] == mine[0] + 2);
#pragma omp single
    {
      NOTE_DEVICE();
#pragma omp task depend(out : chain)
      chain += 2;
#pragma omp task depend(inout : chain) untied
      {
        chain *= 5;
#pragma omp taskyield
        ++chain;
      }
#pragma omp task depend(in : chain) if (0) final(1)
      EXPECT(chain == 16 && omp_in_final());
#pragma omp taskwait depend(in : chain)
#pragma omp taskgroup task_reduction(+ : grouped)
      for (int i = 1; i <= 4; ++i) {
#pragma omp task in_reduction(+ : grouped) priority(1)
        grouped += i;
      }
#pragma omp taskloop grainsize(3) lastprivate(last)
      for (int i = N - 1; i >= 0; --i)
        ++runs[i], last = 100 + i;
#pragma omp taskloop simd num_tasks(3) reduction(+ : looped)
      for (long i = 0; i < N; i += 2)
        looped += (int)i;
    }
  }
  for (int i = 0; i < N; ++i)
    CHECK_EQ(runs[i], 1);
  CHECK_EQ(per_thread[3], 5);
  CHECK_EQ(chain, 16);
  CHECK_EQ(grouped, 10);
  CHECK_EQ(last, 100);
  CHECK_EQ(looped, 90);
  return device_result();
}
