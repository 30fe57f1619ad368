// Every shape of section that `target update` accepts moves exactly the elements that it names.
// XFAIL: sanitize
// WHY: It reads stale copies on purpose.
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

typedef struct {
  int length, *values;
} List;
#pragma omp declare mapper(deep : List list) map(list, list.values[0 : list.length])

static void elements_have_pointers(int step) {
  int values[4] = {0};
  List lists[4] = {{1, values}, {1, values + 1}, {1, values + 2}, {1, values + 3}};
#pragma omp target data map(mapper(deep), tofrom : lists[0 : 4])
  {
    values[0] = values[1] = values[2] = values[3] = 5;
#pragma omp target update to(mapper(deep) : lists[1 : 2 : step])
#pragma omp target update to(lists[0 : 2 : step])
#pragma omp target
    for (int i = 0; i < 4; ++i)
      lists[i].values[0] += lists[i].length++;
#pragma omp target update from(lists[0 : 2 : step])
    CHECK(lists[0].length == 2 && lists[1].length == 1 && lists[2].values == values + 2);
    lists[0].length = lists[2].length = 1;
  }
  CHECK(values[0] == 1 && values[1] == 6 && values[2] == 1 && values[3] == 6);
}

/// Each update runs after the loop has moved on.
static void columns_are_deferred(int step) {
  fill(1, 0);
  for (int column = 0; column < 3; ++column) {
#pragma omp target update from(grid[0 : column + 1 : step][column]) nowait depend(inout : data)
  }
#pragma omp taskwait
  for (int row = 0; row < 6; ++row)
    for (int column = 0; column < 8; ++column)
      CHECK_EQ(!grid[row][column], column < 3 && row % step == 0 && row / step <= column);
}

int main(void) {
  volatile int unknown = 3;
  int n = unknown, *line = data.line, on_device = 0;
  struct {
    int *line;
  } view = {line};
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
  CHECK_SECTION(EACH(i, 2, 4, n) expected.line[i] = 0, line[2:4:n]);
  CHECK_SECTION(EACH(r, 0, n, 1) EACH(c, 0, n, 1) expected_grid[r][c] = 0, grid[0:n][0:n]);
  CHECK_SECTION(EACH(r, 0, 2, 1) EACH(c, 1, 3, 3) expected_grid[r][c] = 0, grid[0:2][1: :3]);
  CHECK_SECTION(EACH(i, 1, 2, 2) expected.line[i] = expected.before = 0, view.line[1:2:2], data.before);
  CHECK_SECTION((void)0, line[1:n - 3:2]);
  // clang-format on
  elements_have_pointers(n - 1);
  columns_are_deferred(n - 1);
#pragma omp target exit data map(delete : data, grid)
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;
  return test_result(on_device);
}
