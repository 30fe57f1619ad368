// Every loop schedule runs each iteration once, with the order and the last values that it
// promises.
// UNSUPPORTED: rusticl
// WHY: Rusticl has no 64-bit atomics.
#include "device_test.h"

enum { N = 37, kThreads = 5, kLoops = 12 };

static void within_a_team(void) {
  int runs[kLoops][N] = {{0}}, owner[N], order[N], next = 0, threads = 0, last = -1, linear = 3;
  int none = 0, n = N;
#pragma omp target parallel num_threads(kThreads) defaultmap(tofrom : scalar)
  {
#pragma omp masked
    NOTE_DEVICE(), threads = omp_get_num_threads();
#pragma omp for schedule(static) nowait
    for (int i = 0; i < n; ++i)
      ++runs[0][i];
#pragma omp for schedule(static, 3) nowait
    for (unsigned i = 0; i < (unsigned)n; ++i)
      ++runs[1][i], owner[i] = omp_get_thread_num();
#pragma omp for schedule(dynamic) nowait
    for (long i = n - 1; i >= 0; --i)
      ++runs[2][i];
#pragma omp for schedule(monotonic : dynamic, 4) lastprivate(last)
    for (int i = 0; i < 3 * n; i += 3)
      ++runs[3][i / 3], last = i;
#pragma omp for schedule(guided, 2)
    for (unsigned long i = ~0UL - n; i < ~0UL; ++i)
      ++runs[4][~0UL - 1 - i];
#pragma omp for schedule(auto) linear(linear : 2)
    for (int i = 0; i < n; ++i) {
      EXPECT(linear == 3 + 2 * i);
      ++runs[5][i], linear += 2;
    }
#pragma omp for schedule(runtime)
    for (int i = __INT_MAX__ - n; i < __INT_MAX__; ++i)
      ++runs[6][__INT_MAX__ - 1 - i];
#pragma omp for ordered schedule(dynamic, 2)
    for (int i = 0; i < n; ++i) {
      ++runs[7][i];
#pragma omp ordered
      order[next++] = i;
    }
#pragma omp for simd schedule(static, 4) safelen(4)
    for (int i = 0; i < n; ++i)
      ++runs[8][i];
#pragma omp loop bind(parallel)
    for (int i = 0; i < n; ++i)
      ++runs[9][i];
#pragma omp for collapse(2) schedule(static, 1000)
    for (int i = 0; i < 7; ++i)
      for (int j = 0; j < 6; ++j)
        if (i * 6 + j < n)
          ++runs[10][i * 6 + j];
#pragma omp for ordered(1) schedule(static, 1)
    for (int i = 0; i < n; ++i) {
#pragma omp ordered depend(sink : i - 1)
      runs[11][i] = i == 0 ? 1 : runs[11][i - 1];
#pragma omp ordered depend(source)
    }
#pragma omp for schedule(dynamic)
    for (int i = 0; i < none; ++i)
      EXPECT(!"an empty loop ran");
  }
  for (int i = 0; i < N; ++i) {
    for (int loop = 0; loop < kLoops; ++loop)
      CHECK_EQ(loop * 100 + runs[loop][i], loop * 100 + 1);
    CHECK_EQ(owner[i], i / 3 % threads);
    CHECK_EQ(order[i], i);
  }
  CHECK_EQ(threads, kThreads);
  CHECK_EQ(last, 3 * (N - 1));
  CHECK_EQ(linear, 3 + 2 * N);
}

static void across_teams(int n) {
  int runs[5][N * N] = {{0}}, team[N * N], teams = 0, last = -1, last_of_all = -1;
#pragma omp target teams distribute parallel for simd collapse(2) map(last_of_all)                 \
    lastprivate(last_of_all)
  for (int i = 0; i < n; ++i)
    for (int j = n; j > 0; --j)
      ++runs[0][i * n + j - 1], last_of_all = i * 100 + j;
#pragma omp target teams num_teams(3) thread_limit(4) map(teams, last)
  {
    if (omp_get_team_num() == 0)
      teams = omp_get_num_teams();
#pragma omp distribute parallel for dist_schedule(static, 100) schedule(dynamic, 7)
    for (int i = 0; i < n * n; ++i)
      ++runs[1][i], team[i] = omp_get_team_num();
#pragma omp distribute simd lastprivate(last)
    for (long i = 0; i < n * n; ++i)
      ++runs[2][i], last = (int)i;
#pragma omp distribute
    for (int i = 0; i < n; ++i)
#pragma omp parallel for
      for (int j = 0; j < n; ++j)
        ++runs[3][i * n + j];
  }
#pragma omp target teams loop collapse(2)
  for (int i = 0; i < n; ++i)
    for (int j = 0; j <= i; ++j)
      ++runs[4][i * n + j];
  for (int i = 0; i < N * N; ++i) {
    for (int loop = 0; loop < 4; ++loop)
      CHECK_EQ(loop * 100 + runs[loop][i], loop * 100 + 1);
    CHECK_EQ(runs[4][i], i % N <= i / N);
    CHECK_EQ(team[i], i / 100 % teams);
  }
  CHECK_EQ(last, N * N - 1);
  CHECK_EQ(last_of_all, (N - 1) * 100 + 1);
}

int main(void) {
  within_a_team();
  across_teams(N);
  return device_result();
}
