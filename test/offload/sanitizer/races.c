// Races between the threads of a region.
// BUILD: %cc -O2 -fsanitize=offload %s -o %exe
// RUN: %S/Inputs/expect-reports %s %exe
// RUN: not %exe shared_temporary 2>&1 | FileCheck %s
// RUN: not %exe row_sums 2>&1 | FileCheck %s --check-prefix=TEAM
#include "Inputs/cases.h"

static void histogram(void) {
  int *a = counting(N), bins[4] = {0};
#pragma omp target teams distribute parallel for num_threads(2) map(to : a[0 : N]) map(bins)
  for (int i = 0; i < N; ++i)
    ++bins[a[i] % 4]; // <- histogram: data-race
}

// CHECK: Nothing orders it with an access by thread {{.*}} team, at {{.*}}races.c:{{[0-9]+}}
// CHECK-NEXT: It is in 'square', which those threads share
// CHECK-NEXT: use 'private(square)'
static void shared_temporary(void) {
  int *a = counting(N), sum = 0, square;
#pragma omp target teams distribute parallel for num_threads(2) map(a[0 : N]) reduction(+ : sum)
  for (int i = 0; i < N; ++i) {
    square = a[i] * a[i]; // <- shared_temporary: data-race
    a[i] = square + 1;
    sum += square;
  }
}

static void shared_inner_index(void) {
  int *a = counting(N), j;
#pragma omp target teams distribute parallel for num_threads(2) map(a[0 : N])
  for (int i = 0; i < N; ++i)
    for (j = 0; j < 3; ++j) // <- shared_inner_index: data-race
      a[i] += j;
}

// TEAM: It is in 'sum', which those threads share
static void row_sums(void) {
  int *a = counting(N), sums[4];
#pragma omp target teams distribute num_teams(1) thread_limit(8) map(to : a[0 : N]) map(from : sums)
  for (int row = 0; row < 4; ++row) {
    int sum = 0;
#pragma omp parallel for num_threads(8)
    for (int i = 0; i < N / 4; ++i)
      sum += a[row * N / 4 + i]; // <- row_sums: data-race
    sums[row] = sum;
  }
}

static void after_inner_reduction(void) {
  int total = 0;
#pragma omp target teams distribute num_teams(2) map(total)
  for (int row = 0; row < 4; ++row) {
    int sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < N; ++i)
      sum += i * row;
    total += sum; // <- after_inner_reduction: data-race
  }
}

static void reduction_in_each_team(void) {
  int total = 0;
#pragma omp target teams distribute num_teams(2) map(total)
  for (int row = 0; row < 4; ++row) {
#pragma omp parallel for reduction(+ : total) // <- reduction_in_each_team: data-race
    for (int i = 0; i < N; ++i)
      total += i;
  }
}

// These are more threads than a small host has cores.
static void in_each_team(void) {
  int counts[4] = {0};
#pragma omp target teams num_teams(4) thread_limit(2) map(counts)
#pragma omp parallel num_threads(2)
  ++counts[omp_get_team_num()]; // <- in_each_team: data-race
}

static void in_place(void) {
  int *a = counting(N);
#pragma omp target teams distribute parallel for num_threads(2) map(a[0 : N])
  for (int i = 0; i < N - 1; ++i)
    a[i] = a[i + 1]; // <- in_place: data-race
}

static void no_barrier(void) {
  int *a = counting(N), *b = counting(N);
#pragma omp target parallel num_threads(4) map(a[0 : N], b[0 : N])
  {
#pragma omp for nowait
    for (int i = 0; i < N; ++i)
      a[i] = 2 * i;
#pragma omp for
    for (int i = 0; i < N; ++i)
      b[i] = a[N - 1 - i]; // <- no_barrier: data-race
  }
}

static void between_teams(void) {
  int largest = 0, *a = counting(N);
#pragma omp target teams distribute map(largest) map(to : a[0 : N])
  for (int i = 0; i < N; ++i)
    largest = a[i] > largest ? a[i] : largest; // <- between_teams: data-race
}

int main(int argc, char **argv) {
  CASE(histogram);
  CASE(shared_temporary);
  CASE(shared_inner_index);
  CASE(row_sums);
  CASE(after_inner_reduction);
  CASE(reduction_in_each_team);
  CASE(in_each_team);
  CASE(in_place);
  CASE(no_barrier);
  CASE(between_teams);
}
