// An array of structs mapped through a mapper that names only some members gives the right values.
// When the region ends no part of the array remains present on the device.
#include <omp.h>
#include <stdio.h>

typedef struct {
  int in, unused, out;
} Cell;
#pragma omp declare mapper(Cell c) map(to : c.in) map(from : c.out)

enum { N = 6 };

int main(void) {
  Cell cells[N];
  for (int round = 0; round < 2; ++round) {
    int host = 1;
    for (int i = 0; i < N; ++i)
      cells[i] = (Cell){i + 10 * round, -7, -1};
#pragma omp target map(tofrom : cells[0 : N]) map(from : host)
    {
      host = omp_is_initial_device();
      for (int i = 0; i < N; ++i)
        cells[i].out = 2 * cells[i].in;
    }
    if (host)
      return puts("FAIL: region ran on the host"), 1;
    for (int i = 0; i < N; ++i) {
      if (cells[i].out != 2 * (i + 10 * round) || cells[i].unused != -7)
        return printf("FAIL: round %d element %d is %d\n", round, i, cells[i].out), 1;
      if (omp_target_is_present(&cells[i].in, omp_get_default_device()))
        return printf("FAIL: round %d element %d is still mapped\n", round, i), 1;
    }
  }
  puts("PASS");
  return 0;
}
