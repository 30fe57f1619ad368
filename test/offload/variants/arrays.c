// A kernel's specialised variant runs only while its arrays are known to be apart and aligned.
//
// RUN: passes %exe
// RUN: %if gpu-shape %{ davit-run --profile %exe 2>&1 | FileCheck %s %}
// CHECK-DAG: accumulate:{{[0-9]+}}, specialised
// CHECK-DAG: accumulate:{{[0-9]+}}, general because an array that it writes may overlap another
// CHECK-DAG: accumulate_on_device:{{[0-9]+}}, specialised
// CHECK-DAG: accumulate_on_device:{{[0-9]+}}, general because an array that it writes may overlap
// CHECK-DAG: add_quadruples:{{[0-9]+}}, specialised
// CHECK-DAG: add_quadruples:{{[0-9]+}}, general because an array is not aligned for wide loads
#include "davit_test.h"

#include <stdlib.h>

enum { kCount = 1 << 14, kRounds = 5 };

// Where the two are one array, each round doubles it, unless `from[i]` is kept in a register.
static void accumulate(int *to, const int *from, int n, int rounds) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; ++i)
    for (int round = 0; round < rounds; ++round)
      to[i] += from[i];
}

static void accumulate_on_device(int *to, const int *from_end, int n, int rounds) {
#pragma omp target teams distribute parallel for is_device_ptr(to, from_end)
  for (int i = 0; i < n; ++i)
    for (int round = 0; round < rounds; ++round)
      to[i] += from_end[i - n];
}

static void add_quadruples(int *sums, const int *terms, long n) {
#pragma omp target teams distribute parallel for
  for (long i = 0; i < n; ++i)
    sums[i] = terms[4 * i] + terms[4 * i + 1] + terms[4 * i + 2] + terms[4 * i + 3];
}

struct View {
  int *data;
};

// The store goes through a pointer that is no capture, so `from` is not read-only.
static void accumulate_through_view(struct View *view, const int *from, int n, int rounds) {
#pragma omp target teams distribute parallel for map(to : view[0 : 1], view->data[0 : n])
  for (int i = 0; i < n; ++i)
    for (int round = 0; round < rounds; ++round)
      view->data[i] += from[i];
}

static int a[kCount], b[kCount];

static void reset(void) {
  for (int i = 0; i < kCount; ++i)
    a[i] = b[i] = i;
#pragma omp target update to(a, b)
}

static int count_wrong(int factor) {
  int wrong = 0;
  for (int i = 0; i < kCount; ++i)
    wrong += a[i] != factor * i;
  return wrong;
}

static void check_mapped(void) {
  reset();
  accumulate(a, b, kCount, kRounds);
#pragma omp target update from(a)
  CHECK_EQ(count_wrong(1 + kRounds), 0);
  reset();
  accumulate(a, a, kCount, kRounds);
#pragma omp target update from(a)
  CHECK_EQ(count_wrong(1 << kRounds), 0);
  reset();
  accumulate_through_view(&(struct View){a}, a, kCount, kRounds);
#pragma omp target update from(a)
  CHECK_EQ(count_wrong(1 << kRounds), 0);

  for (int shift = 0; shift < 4; ++shift) {
    add_quadruples(a, b + shift, 100);
#pragma omp target update from(a)
    CHECK_EQ(a[99], 4 * (4 * 99 + shift) + 6);
  }
}

// A pointer to the end of one allocation may also be the start of the next.
static void check_allocated(int n) {
  const int device = omp_get_default_device(), host = omp_get_initial_device();
  int *arrays[3];
  for (int i = 0; i < 3; ++i)
    arrays[i] = omp_target_alloc(n * sizeof(int), device);
  for (int source = 0; source < 3; ++source) {
    for (int i = 0; i < 3; ++i)
      omp_target_memcpy(arrays[i], b, n * sizeof(int), 0, 0, device, host);
    accumulate_on_device(arrays[1], arrays[source] + n, n, kRounds);
    omp_target_memcpy(a, arrays[1], n * sizeof(int), 0, 0, host, device);
    CHECK_EQ(a[n - 1], (n - 1) * (source == 1 ? 1 << kRounds : 1 + kRounds));
  }
  for (int i = 0; i < 3; ++i)
    omp_target_free(arrays[i], device);
}

static void check_device_pointer_to_mapping(void) {
  reset();
  int *mapped = a;
#pragma omp target data use_device_ptr(mapped)
  accumulate_on_device(mapped, mapped + kCount, kCount, kRounds);
#pragma omp target update from(a)
  CHECK_EQ(count_wrong(1 << kRounds), 0);
}

int main(void) {
  int on_device = 0;
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;
#pragma omp target enter data map(alloc : a, b)
  check_mapped();
  check_allocated(64);
  check_allocated(kCount);
  check_device_pointer_to_mapping();
#pragma omp target exit data map(release : a, b)
  return test_result(on_device);
}
