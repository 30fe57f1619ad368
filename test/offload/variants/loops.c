// Each iteration runs once, whether or not the runtime can give it a thread of its own.
//
// RUN: passes %exe
// RUN: %if gpu-shape %{ davit-run --profile %exe 2>&1 | FileCheck %s %}
// CHECK-DAG: strided:{{[0-9]+}}, specialised
// CHECK-DAG: strided:{{[0-9]+}}, general because it has more iterations than threads
// CHECK-DAG: collapsed:{{[0-9]+}}, specialised
// CHECK-DAG: rows:{{[0-9]+}}, specialised
// CHECK-DAG: rows:{{[0-9]+}}, general because it has more iterations than teams
#include "davit_test.h"

enum { kMost = 3000 };
static int hits[kMost];

/// Whether the first `count` were each hit once, and no other. Clears them.
static int hit_once(int count) {
  int wrong = 0;
  for (int i = 0; i < kMost; ++i) {
    wrong += hits[i] != (i < count);
    hits[i] = 0;
  }
  return wrong == 0;
}

static int strided(int from, int to, int step, int teams, int is_parallel) {
  int last = -1;
#pragma omp target teams distribute parallel for simd num_teams(                                   \
        teams) if (parallel : is_parallel) if (simd : step > 1) lastprivate(last)                  \
    map(tofrom : last)
  for (int i = from; i < to; i += step) {
    ++hits[(i - from) / step];
    last = i;
  }
  return last;
}

static int collapsed(int planes, int rows, unsigned long columns, int threads) {
  int row = 0;
#pragma omp target teams distribute parallel for collapse(3) num_threads(threads) lastprivate(row) \
    map(tofrom : row)
  for (int plane = planes; plane > 0; --plane)
    for (row = 0; row < rows; ++row)
      for (unsigned long column = 0; column < columns; ++column)
        ++hits[((plane - 1) * rows + row) * columns + column];
  return row;
}

static void rows(int count, int length, int teams) {
#pragma omp target teams distribute num_teams(teams)
  for (int row = 0; row < count; ++row) {
#pragma omp parallel for
    for (int i = 0; i < length; ++i)
      ++hits[row * length + i];
  }
}

static void without_parallel(int count, int teams) {
#pragma omp target teams distribute num_teams(teams)
  for (int i = 0; i < count; ++i)
    ++hits[i];
}

// The host's count of iterations is not the device's.
static void bound_on_device(int count) {
  int bound[1] = {count};
#pragma omp target data map(to : bound)
  {
    bound[0] = 1;
#pragma omp target teams distribute parallel for
    for (int i = 0; i < bound[0]; ++i)
      ++hits[i];
  }
}

// The group has just the threads that the regions ask for, so none is idle at the barrier.
static void check_named_threads(int threads) {
  int seen = 0, sum = 0;
#pragma omp target teams num_teams(1) map(tofrom : seen, sum)
  {
    int numbers[64];
#pragma omp parallel num_threads(threads) reduction(+ : sum)
    {
      const int id = omp_get_thread_num(), count = omp_get_num_threads();
      numbers[id] = id + 1;
#pragma omp barrier
      sum += numbers[count - 1 - id];
      if (id == 0)
        seen = count;
    }
  }
  CHECK(seen >= 1 && seen <= threads);
  CHECK_EQ(sum, seen * (seen + 1) / 2);
}

static long sum_by_many_teams(int count, int teams) {
  long sum = 0;
#pragma omp target teams distribute parallel for num_teams(teams) reduction(+ : sum)
  for (int i = 0; i < count; ++i)
    for (int k = 0; k < i % 7; ++k)
      sum += i ^ k;
  return sum;
}

int main(void) {
  int on_device = 0;
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;

  for (int teams = 2; teams <= 200; teams *= 100)
    for (int is_parallel = 0; is_parallel < 2; ++is_parallel) {
      CHECK_EQ(strided(-7, 2 * kMost - 7, 2, teams, is_parallel), 2 * kMost - 9);
      CHECK(hit_once(kMost));
      CHECK_EQ(strided(5, 6, 1, teams, is_parallel), 5);
      CHECK(hit_once(1));
      strided(5, -1000, 3, teams, is_parallel);
      CHECK(hit_once(0));
    }
  CHECK_EQ(collapsed(3, 7, 129, 7), 7);
  CHECK(hit_once(3 * 7 * 129));
  CHECK_EQ(collapsed(1, 1, 1, 7), 1);
  CHECK(hit_once(1));
  collapsed(-30000, -30000, 1, 7);
  CHECK(hit_once(0));
  for (int teams = 3; teams <= 30; teams *= 10) {
    rows(10, 300, teams);
    CHECK(hit_once(3000));
    rows(20, 0, teams);
    CHECK(hit_once(0));
    without_parallel(29, teams);
    CHECK(hit_once(29));
  }
  bound_on_device(kMost);
  CHECK(hit_once(kMost));
  check_named_threads(1);
  check_named_threads(7);

  long sum = 0;
  for (int i = 0; i < kMost; ++i)
    for (int k = 0; k < i % 7; ++k)
      sum += i ^ k;
  CHECK_EQ(sum_by_many_teams(kMost, 500), sum);
  return test_result(on_device);
}
