// Firstprivate structs and lambdas reach a kernel as arguments where it only reads their members.
//
// RUN: passes %exe
// RUN: %if cpu-shape || gpu-shape %{ davit-run --profile %exe many 2>&1 | FileCheck %s --implicit-check-not='body to device' %}
// CHECK: z[:kCount] to device
// CHECK: for_each{{.*}}, specialised
#include "davit_test.h"

#include <complex>
#include <vector>

namespace {

constexpr int kCount = 3000;

template <class Body> void for_each(int count, Body body) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < count; ++i)
    body(i);
}

void check_lambdas(int launches) {
  std::vector<float> xs(kCount, 1), ys(kCount, 2), zs(kCount, 0);
  float *x = xs.data(), *y = ys.data(), *z = zs.data();
  const short scale = 3;
  const double offset = 0.5;
#pragma omp target data map(to : x[ : kCount], y[ : kCount]) map(tofrom : z[ : kCount])
  for (int launch = 0; launch < launches; ++launch)
    for_each(kCount, [=](int i) { z[i] += scale * x[i] + y[i] + offset + launch; });
  CHECK_EQ(zs.back(), 5.5 * launches + launches * (launches - 1) / 2);
}

// The lambda's pointers are one array, so what it reads changes.
void add_twice(int *to, const int *from) {
  for_each(kCount, [=](int i) {
    to[i] += from[i];
    to[i] += from[i];
  });
}

void check_overlap() {
  std::vector<int> values(2 * kCount, 1);
  int *all = values.data();
#pragma omp target data map(all[ : 2 * kCount])
  add_twice(all, all);
  CHECK_EQ(values[kCount - 1], 4);
  CHECK_EQ(values[kCount], 1);
}

struct [[gnu::packed]] Odd {
  char first;
  double across_words;
  short last;
};

struct Table {
  int size;
  int entries[9];
};

struct Sparse {
  int first;
  char gap[5000];
  int last;
};

int check_structs() {
  const Odd odd{7, 2.5, -9};
  Table table{9, {1, 2, 3, 4, 5, 6, 7, 8, 9}};
  Sparse sparse{11, {}, 13};
  std::complex<double> turn(0, 1);
  double results[9];
  int on_device = 0;
#pragma omp target teams distribute parallel for firstprivate(odd, table, sparse, turn)            \
    map(from : results) reduction(| : on_device)
  for (int i = 0; i < table.size; ++i) {
    on_device |= ON_DEVICE;
    results[i] = odd.first * odd.across_words + odd.last + table.entries[i] +
                 sparse.first * sparse.last + turn.imag();
  }
  for (int i = 0; i < 9; ++i)
    CHECK_EQ(results[i], 153.5 + i);

  int sum = 0;
#pragma omp target firstprivate(table) map(sum)
  {
    table.entries[2] = 100;
    sum = table.entries[2] + table.entries[3];
  }
  CHECK_EQ(sum, 104);
  CHECK_EQ(table.entries[2], 3);
  return on_device;
}

// One lambda refers to another, and to a struct that is private too.
void check_references() {
  Table table{2, {20, 22}};
  int result = 0;
  const auto inner = [&table](int i) { return table.entries[i]; };
  const auto outer = [&] { result = inner(0) + table.entries[1]; };
#pragma omp target firstprivate(table) map(result)
  outer();
  CHECK_EQ(result, 42);
}

// A deferred region has the values from when it was met.
void check_deferred() {
  int results[8] = {};
#pragma omp target data map(results)
  {
    for (int i = 0; i < 8; ++i) {
      const Table table{i, {i * i}};
#pragma omp target firstprivate(table) nowait depend(inout : results)
      results[table.size] = table.entries[0];
    }
#pragma omp taskwait
  }
  for (int i = 0; i < 8; ++i)
    CHECK_EQ(results[i], i * i);
}

} // namespace

int main(int argc, char **) {
  check_lambdas(argc > 1 ? 50 : 2);
  if (argc > 1)
    return 0;
  check_overlap();
  check_references();
  check_deferred();
  return test_result(check_structs());
}
