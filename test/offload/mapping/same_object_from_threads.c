// Many threads can map the same read-only array at once while its reference count keeps crossing
// zero. Every region sees fully copied contents, and the array is unmapped at the end.
#include <omp.h>
#include <stdio.h>

enum { N = 4096, ROUNDS = 4000 };
static int table[N];

int main(void) {
  int bad = 0;
  for (int i = 0; i < N; ++i)
    table[i] = 3 * i + 1;
#pragma omp parallel for num_threads(4) reduction(+ : bad)
  for (int r = 0; r < ROUNDS; ++r) {
    int k = N - 1 - r % 64, got = -1;
#pragma omp target map(to : table) map(from : got)
    got = omp_is_initial_device() ? -1 : table[k];
    bad += got != 3 * k + 1;
  }
  if (bad)
    return printf("FAIL: %d wrong results\n", bad), 1;
  if (omp_target_is_present(table, omp_get_default_device()))
    return puts("FAIL: still mapped"), 1;
  puts("PASS");
  return 0;
}
