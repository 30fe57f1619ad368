// Reductions across teams and within one: scalars, an array section and a user-defined one.
#include "parts.h"

struct Best {
  int value, index;
};
#pragma omp declare reduction(best:Best : omp_out =                                                \
                                  omp_in.value > omp_out.value ? omp_in : omp_out)                 \
    initializer(omp_priv = Best{-1, -1})

static void across_teams(int n) {
  int on_device = 0, largest = 0, bins[4] = {};
  double halves = 0;
  Best best{-1, -1};
#pragma omp target teams distribute parallel for collapse(2) map(on_device) reduction(+ : halves)  \
    reduction(max : largest) reduction(+ : bins[0 : 4]) reduction(best : best)
  for (int row = 0; row < n; ++row)
    for (int column = 0; column < 10; ++column) {
      const int i = row * 10 + column, value = i * 7 % 300;
      if (i == 0)
        on_device = !omp_is_initial_device();
      halves += 0.5 * i;
      largest = value > largest ? value : largest;
      ++bins[i % 4];
      if (value > best.value)
        best = {value, i};
    }
  EXPECT(on_device, 1);
  EXPECT(halves, 22425);
  EXPECT(largest, 299);
  EXPECT(bins[3], 75);
  EXPECT(best.index, 257);
}

static void within_teams(int n) {
  int row_sums[6];
  unsigned bits = 0;
#pragma omp target teams distribute map(from : row_sums) reduction(| : bits)
  for (int row = 0; row < 6; ++row) {
    int sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (int i = 0; i < n; ++i)
      sum += row * i;
    row_sums[row] = sum;
    bits |= 1U << row;
  }
  EXPECT(row_sums[5], 5 * 435);
  EXPECT(bits, 63);
}

void check_reductions() {
  across_teams(30);
  within_teams(30);
}
