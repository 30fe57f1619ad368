// Reductions over array sections and arrays whose length Clang does not take for a constant.
// BUILD: %cxx -O2 -Wno-vla-cxx-extension %s -o %exe
// BUILD: %cxx -O0 -g -Wno-vla-cxx-extension %s -o %exe-debug
// RUN: passes %exe && passes %exe-debug
// UNSUPPORTED: rusticl
// WHY: Rusticl has no 64-bit atomics, which the heap needs.
#include "davit_test.h"

constexpr int kRoom = 12, kEach = 20;

struct Span {
  int low = 1 << 30, high = -1;
};

static Span joined(Span a, Span b) {
  return {a.low < b.low ? a.low : b.low, a.high > b.high ? a.high : b.high};
}
#pragma omp declare reduction(join:Span : omp_out = joined(omp_out, omp_in))

template <class T> static void check_bins(const T *bins, int from, int length, int expected) {
  for (int b = 0; b < kRoom; ++b)
    CHECK_EQ(bins[b], b >= from && b < from + length ? expected : 0);
}

template <class T> static void across_teams(int n) {
  T storage[kRoom] = {}, *bins = storage;
  int count = 0;
  Span spans[kRoom];
#pragma omp target teams distribute parallel for num_teams(3) map(bins[0 : kRoom], spans)          \
    reduction(+ : bins[2 : n], count) reduction(join : spans[0 : n - 1])
  for (int i = 0; i < kEach * n; ++i) {
    bins[2 + i % n] += 1;
    ++count;
    spans[i % (n - 1)] = joined(spans[i % (n - 1)], {i, i});
  }
  check_bins(bins, 2, n, kEach);
  CHECK_EQ(count, kEach * n);
  CHECK_EQ(spans[1].low, 1);
  CHECK_EQ(spans[(kEach * n - 1) % (n - 1)].high, kEach * n - 1);
}

static void orphaned(long *bins, int n) {
#pragma omp for reduction(+ : bins[1 : n])
  for (int i = 0; i < kEach * n; ++i)
    ++bins[1 + i % n];
#pragma omp sections reduction(+ : bins[1 : n])
  {
    for (int b = 1; b <= n; ++b)
      ++bins[b];
#pragma omp section
    for (int b = 1; b <= n; ++b)
      ++bins[b];
  }
#pragma omp single
  {
#pragma omp taskloop reduction(+ : bins[1 : n]) num_tasks(3)
    for (int i = 0; i < kEach * n; ++i)
      ++bins[1 + i % n];
#pragma omp simd reduction(+ : bins[1 : n])
    for (int i = 0; i < kEach * n; ++i)
      ++bins[1 + i % n];
  }
#pragma omp loop bind(parallel) reduction(+ : bins[1 : n])
  for (int i = 0; i < kEach * n; ++i)
    ++bins[1 + i % n];
}

static void whole_arrays_and_rows(int n) {
  int rows[4][4] = {}, largest[kRoom] = {};
#pragma omp target map(rows, largest)
  {
    int whole[n][2];
    for (int b = 0; b < n; ++b)
      whole[b][0] = whole[b][1] = 0;
#pragma omp parallel for num_threads(4) reduction(+ : rows[1 : 2][0 : 4]) reduction(max : whole)
    for (int i = 0; i < 8 * n; ++i) {
      ++rows[1 + i % 8 / 4][i % 4];
      whole[i % n][1] = i / n;
    }
    for (int b = 0; b < n; ++b)
      largest[b] = whole[b][1];
  }
  for (int i = 0; i < 16; ++i)
    CHECK_EQ(rows[i / 4][i % 4], i >= 4 && i < 12 ? n : 0);
  check_bins(largest, 0, n, 7);
}

int main(int argc, char **) {
  const int n = 6 + argc;
  across_teams<double>(n);
  whole_arrays_and_rows(n);
  long bins[kRoom] = {};
  int on_device = 0;
#pragma omp target parallel num_threads(4) map(bins, on_device)
  {
    orphaned(bins, n);
#pragma omp masked
    on_device = ON_DEVICE;
  }
  check_bins(bins, 1, n, 4 * kEach + 2);
  return test_result(on_device);
}
