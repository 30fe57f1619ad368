// Every shape of section that `target update` accepts moves exactly the elements that it names.
#include "davit_test.h"

#include <string.h>

static struct {
  int before;
  int line[16];
  int cube[4][6][8];
} data, expected;
static int grid[6][8], expected_grid[6][8];

static void fill(int host_value, int device_value) {
  memset(&data, device_value, sizeof data);
  memset(grid, device_value, sizeof grid);
#pragma omp target update to(data, grid)
  memset(&data, host_value, sizeof data);
  memset(grid, host_value, sizeof grid);
}

#define PRAGMA(text) _Pragma(#text)
// Zeroes travel in each direction, and `mark` zeroes the same elements of the expected arrays.
#define CHECK_SECTION(mark, ...)                                                                   \
  do {                                                                                             \
    memset(&expected, 1, sizeof expected);                                                         \
    memset(expected_grid, 1, sizeof expected_grid);                                                \
    mark;                                                                                          \
    fill(1, 0);                                                                                    \
    PRAGMA(omp target update from(__VA_ARGS__))                                                    \
    CHECK(matches());                                                                              \
    fill(0, 1);                                                                                    \
    PRAGMA(omp target update to(__VA_ARGS__))                                                      \
    PRAGMA(omp target update from(data, grid))                                                     \
    CHECK(matches());                                                                              \
  } while (0)
#define EACH(index, first, count, step)                                                            \
  for (int index = (first); index < (first) + (count) * (step); index += (step))

static int matches(void) {
  return !memcmp(&data, &expected, sizeof data) && !memcmp(grid, expected_grid, sizeof grid);
}

int main(void) {
  volatile int unknown = 3;
  int n = unknown, *line = data.line, on_device = 0;
#pragma omp target enter data map(alloc : data, grid)
  // clang-format off
  CHECK_SECTION(EACH(i, 1, n, 3) expected.line[i] = 0, line[1:n:3]);
  CHECK_SECTION(EACH(i, 2, 4, 2) expected.line[i] = expected.before = 0, data.before, data.line[2:4:2]);
  CHECK_SECTION(EACH(c, 0, 4, 2) expected_grid[n][c] = 0, grid[n][0:4:2]);
  CHECK_SECTION(EACH(r, 1, 4, 1) expected_grid[r][n] = 0, grid[1:4][n]);
  CHECK_SECTION(EACH(r, 1, 2, 1) EACH(c, 1, 2, 1) expected_grid[r][c] = 0, grid[1:2][1:2]);
  CHECK_SECTION(EACH(r, 1, 2, 3) EACH(c, 0, 8, 1) expected_grid[r][c] = 0, grid[1:2:3]);
  CHECK_SECTION(EACH(r, 1, 3, 2) EACH(c, 1, n, 2) expected_grid[r][c] = 0, grid[1:3:2][1:n:2]);
  CHECK_SECTION(EACH(p, 1, 2, 2) EACH(c, 1, 2, 3) expected.cube[p][2][c] = 0, data.cube[1:2:2][2][1:2:3]);
  CHECK_SECTION((void)0, line[1:n - 3:2]);
  // clang-format on
#pragma omp target exit data map(delete : data, grid)
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;
  return test_result(on_device);
}
