// Non-rectangular nests run all their iterations, and leave the values of the last.
// DEVICES: host || sim || real-gpu
#include "../device/device_test.h"

#define PRAGMA(...) _Pragma(#__VA_ARGS__)

// Runs the nest in order, and then under the directive.
#define COMPARE(directive, depth, nest)                                                            \
  {                                                                                                \
    i = j = k = last = count = 0;                                                                  \
    nest last = 100 * i + 10 * j + (depth == 3 ? k : 0), ++count;                                  \
    const int expected[] = {i, j, k, last, count};                                                 \
    i = j = k = last = count = 0;                                                                  \
    PRAGMA(omp directive collapse(depth) lastprivate(i, j, last) reduction(+ : count))             \
    nest last = 100 * i + 10 * j + (depth == 3 ? k : 0), ++count;                                  \
    EXPECT(i == expected[0] && j == expected[1] && last == expected[3] && count == expected[4]);   \
  }

static void shapes(int n) {
  int i, j, k, last, count;
  COMPARE(parallel for, 2, for (i = 0; i < n; ++i) for (j = i; j < n; ++j))
  COMPARE(parallel for, 2, for (i = 0; i < n; ++i) for (j = i + 3; j < n; j += 2))
  COMPARE(parallel for, 2, for (i = n; i > 0; i -= 2) for (j = i; j >= 0; j -= 3))
  COMPARE(parallel for, 2, for (i = 0; i < n; ++i) for (j = i; j != n; ++j))
  COMPARE(parallel for, 2, for (i = 0; i < 6; ++i) for (j = 0; j < 6 - i; ++j))
  COMPARE(parallel for, 3, for (i = 0; i < n; ++i) for (j = n - i; j < n; ++j) for (k = j; k < n; ++k))
  COMPARE(parallel for, 3, for (i = 0; i < n; ++i) for (j = 0; j < n - i; ++j) for (k = 0; k < j; ++k))
  COMPARE(parallel for, 3, for (i = 0; i < n; ++i) for (j = i; j < n; ++j) for (k = 0; k < 2; ++k))
  COMPARE(parallel for, 3, for (i = 0; i < n; ++i) for (j = i; j < n; ++j) for (k = j; k <= n; k += 3))
  COMPARE(parallel for, 3, for (i = 0; i < n; ++i) for (j = i; j < n; ++j) for (k = j; k > 0; k -= 2))
  COMPARE(simd, 2, for (i = 0; i < n; ++i) for (j = i + 1; j < n; ++j))
  COMPARE(taskloop num_tasks(5), 2, for (i = 0; i < n; ++i) for (j = i + 1; j < n; ++j))

#pragma omp simd collapse(2)
  for (i = 0; i < n; ++i)
    for (j = 0; j < n - i; ++j)
      ;
  EXPECT(i == n && j == 1);
}

int main(int argc, char **argv) {
  (void)argv;
  const int n = 6 + argc;
#pragma omp target thread_limit(9)
  {
    NOTE_DEVICE();
    shapes(n);
  }
  int last = 0;
#pragma omp target teams distribute parallel for collapse(2) lastprivate(last) num_teams(3)
  for (unsigned i = 0; i < 40u * argc; ++i)
    for (unsigned j = i + 20; j < 40u * argc; ++j)
      last = 100 * i + j;
  CHECK_EQ(last, 1939);
  return device_result();
}
