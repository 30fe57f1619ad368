// A mapper, a linked variable, device pointers, and strided updates, which davit-cc marks.
#include "parts.h"

struct Span {
  int size;
  int *items;
};
#pragma omp declare mapper(Span span) map(span, span.items[0 : span.size])

static int offsets[2] = {0, 100};
#pragma omp declare target link(offsets)

void check_mapping() {
  int items[3] = {1, 2, 3}, line[16] = {}, grid[6][8] = {}, on_device = 0;
  Span span{3, items};
  int *start = line;
#pragma omp target data map(to : line) map(grid)
  {
    for (auto &row : grid)
      for (int &cell : row)
        cell = 1;
#pragma omp target update to(grid[0 : 2 : 3][1 : 3 : 2])
#pragma omp target data use_device_ptr(start)
#pragma omp target map(span, on_device) map(to : offsets) is_device_ptr(start)
    {
      on_device = !omp_is_initial_device();
      for (int i = 0; i < span.size; ++i)
        span.items[i] += offsets[1];
      for (int i = 0; i < 16; ++i)
        start[i] = 1;
    }
#pragma omp target update from(line[2 : 4 : 3])
  }
  EXPECT(on_device, 1);
  EXPECT(items[2], 103);
  for (int i = 0; i < 16; ++i)
    EXPECT(line[i], i <= 11 && i % 3 == 2);
  for (int row = 0; row < 6; ++row)
    for (int column = 0; column < 8; ++column)
      EXPECT(grid[row][column], row % 3 == 0 && column % 2 == 1 && column <= 5);
}
