// `scan` on each directive that can have it, against the same loops without OpenMP.
// BUILD: %cxx -O2 %s -o %exe && %cxx -O0 -g %s -o %exe-debug
// BUILD: not %cxx -c -DWRONG_ITEM %s 2>&1 | FileCheck %s
// RUN: passes %exe && passes %exe-debug
// UNSUPPORTED: rusticl
// WHY: Rusticl has no 64-bit atomics, which the heap needs.
#include "davit_test.h"

constexpr int kMost = 40, kStart = 5;

/// x -> scale * x + shift. Composing these is associative, but not commutative.
struct Affine {
  unsigned scale = 1, shift = 0;
  Affine then(Affine next) const { return {scale * next.scale, shift * next.scale + next.shift}; }
};
#pragma omp declare reduction(then:Affine : omp_out = omp_out.then(omp_in))

/// What the scan phase of each iteration saw, and then the original variable.
using Seen = long[kMost + 1];

static void check_sums(const Seen seen, int n, bool inclusive) {
  for (int i = 0; i < n; ++i)
    CHECK_EQ(seen[i], kStart + i * (i + (inclusive ? 1 : -1)) / 2);
  CHECK_EQ(seen[n], kStart + n * (n - 1) / 2);
}

template <class T> static void orphaned(int n, T *sum, Seen seen) {
#pragma omp for reduction(inscan, + : sum[0 : 1])
  for (int i = 0; i < n; ++i) {
    seen[i] = *sum;
#pragma omp scan exclusive(sum[0 : 1])
    *sum += i;
  }
}

struct Accumulator {
  int sum = kStart;

  void add(int n, Seen seen) {
#pragma omp parallel for simd reduction(inscan, + : sum) num_threads(3)
    for (int i = 0; i < n; ++i) {
      sum += i;
#pragma omp scan inclusive(sum)
      seen[i] = sum;
    }
    seen[n] = sum;
  }
};

/// Clang alone refuses, in a template, a variable whose type does not depend on it.
template <class Real> static void sums(int n) {
  Seen seen[4];
#pragma omp target map(from : seen)
  {
    Accumulator().add(n, seen[0]);
    Real real = kStart;
    long whole = kStart, lanes = kStart;
#pragma omp parallel num_threads(4)
    {
      orphaned(n, &real, seen[1]);
#pragma omp for simd reduction(inscan, + : whole) nowait
      for (int i = 0; i < n; ++i) {
        whole += i;
#ifdef WRONG_ITEM
        // CHECK: :[[@LINE+2]]:{{.*}} must also be in the loop's 'inscan' reduction
        // CHECK: must also be in the loop's 'scan' directive
#pragma omp scan inclusive(lanes)
#else
#pragma omp scan inclusive(whole)
#endif
        seen[2][i] = whole;
      }
    }
#pragma omp simd reduction(inscan, + : lanes)
    for (int i = 0; i < n; ++i) {
      seen[3][i] = lanes;
#pragma omp scan exclusive(lanes)
      lanes += i;
    }
    seen[1][n] = real, seen[2][n] = whole, seen[3][n] = lanes;
  }
  for (int form = 0; form < 4; ++form)
    check_sums(seen[form], n, form % 2 == 0);
}

static int several_variables(int width) {
  Seen shifts, bins;
  int last = 0, on_device = 0;
#pragma omp target map(from : shifts, bins) map(last, on_device)
  {
    Affine map{3, 1};
    int counts[4] = {}, pair[2] = {1, 1};
    for (int round = 0; round < 2; ++round) {
#pragma omp parallel for num_threads(4) lastprivate(last) reduction(inscan, then : map)            \
    reduction(inscan, + : counts[1 : width], pair)
      for (unsigned i = 0; i < kMost / 2; ++i) {
        const int at = round * kMost / 2 + i;
        last = at;
        shifts[at] = map.shift;
        bins[at] = counts[2] * 100 + pair[1];
#pragma omp scan exclusive(map, counts[1 : width], pair)
        const Affine step{i % 5 + 2, 7};
        map = map.then(step);
        ++counts[1 + i % 5 % 2];
        ++pair[1];
      }
    }
    on_device = ON_DEVICE;
  }
  Affine map{3, 1};
  for (unsigned i = 0, odd = 0; i < kMost; odd += i++ % 5 % 2) {
    CHECK_EQ(shifts[i], map.shift);
    CHECK_EQ(bins[i], odd * 100 + 1 + i);
    map = map.then({i % 5 + 2, 7});
  }
  CHECK_EQ(last, kMost - 1);
  return on_device;
}

int main(int argc, char **) {
  const int lengths[] = {0, 1, 2, kMost};
  for (const int n : lengths)
    sums<double>(n);
  return test_result(several_variables(1 + argc));
}
