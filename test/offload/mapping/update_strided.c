// A strided target update with a non-zero lower bound moves exactly the named elements.
// This holds from the device in one dimension and to the device in two.
// XFAIL: sanitize
// WHY: It reads stale copies on purpose.
#include <omp.h>
#include <stdio.h>

int main(void) {
  int line[16] = {0}, grid[6][8] = {{0}}, host = 1, bad = 0;
#pragma omp target data map(to : line) map(tofrom : grid)
  {
#pragma omp target map(from : host)
    {
      host = omp_is_initial_device();
      for (int i = 0; i < 16; ++i)
        line[i] = 1;
    }
#pragma omp target update from(line[2 : 4 : 3])
    for (int r = 0; r < 6; ++r)
      for (int c = 0; c < 8; ++c)
        grid[r][c] = 1;
#pragma omp target update to(grid[0 : 2 : 3][1 : 3 : 2])
  }
  if (host)
    return puts("FAIL: region ran on the host"), 1;
  for (int i = 0; i < 16; ++i)
    if (line[i] != (i >= 2 && i <= 11 && i % 3 == 2))
      ++bad, printf("line[%d] is %d\n", i, line[i]);
  for (int r = 0; r < 6; ++r)
    for (int c = 0; c < 8; ++c)
      if (grid[r][c] != ((r == 0 || r == 3) && c % 2 == 1 && c <= 5))
        ++bad, printf("grid[%d][%d] is %d\n", r, c, grid[r][c]);
  puts(bad ? "FAIL: wrong elements moved" : "PASS");
  return bad != 0;
}
