// Data keeps its alignment, and a pointer finds its section from before it or past it.
// RUN: passes %exe
// XFAIL: sanitize
// WHY: It reads stale copies on purpose.
#include "davit_test.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

typedef struct {
  _Alignas(1024) char bytes[3072];
} Tile;

static _Alignas(16384) char odd_size[100];
static int on_device;

static void *mapped(const void *host) { return omp_get_mapped_ptr(host, omp_get_default_device()); }

static void alignment_is_kept(void) {
  Tile *tiles = aligned_alloc(1024, 120 * sizeof *tiles), private = {{1}};
  char name[3] = "ab";
  for (int count = 1; count < 120; count *= 3) {
    uintptr_t addresses[3];
#pragma omp target map(alloc : tiles[1 : count], odd_size) firstprivate(name, private)             \
    map(from : addresses, on_device)
    {
      addresses[0] = (uintptr_t)&tiles[name[1] - 'a'];
      addresses[1] = (uintptr_t)&private;
      addresses[2] = (uintptr_t)odd_size;
      on_device = ON_DEVICE;
    }
    CHECK(addresses[0] % 1024 == 0 && addresses[1] % 1024 == 0 && addresses[2] % 16384 == 0);
  }
  free(tiles);
}

static int read_at(const int *pointer, int index) {
  int value = 0;
#pragma omp target map(from : value)
  value = pointer[index];
  return value;
}

static void pointers_outside_their_section(void) {
  int *all = calloc(1000, sizeof *all), *near = all + 100, *end = all + 999, *late = all + 850;
  int *shifted = all + 50;
  all[500] = 5, all[700] = 7;
#pragma omp target data map(to : all[500 : 10], end[-299 : 10])
#pragma omp target data map(to : near[0 : 8], late[0 : 8], shifted[650 : 10])
  {
    all[500] = all[700] = 0;
    CHECK_EQ(read_at(all, 500), 5);
    CHECK_EQ(read_at(end, -299), 7);
    CHECK_EQ(read_at(shifted, 650), 7);
  }
  free(all);
}

static void an_empty_chunk_leaves_the_next_alone(int empty) {
  int values[2] = {1, 2}, *p = values;
#pragma omp target enter data map(to : p[0 : empty])
#pragma omp target enter data map(to : p[0 : 2])
  values[1] = 0;
#pragma omp target exit data map(from : p[0 : empty])
#pragma omp target exit data map(from : p[0 : 2])
  CHECK(values[1] == 2 && !mapped(values));
}

static void constant_data_is_not_written(void) {
  const int *zeroes = mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int values[1] = {1};
  const int *view = values;
#pragma omp target data map(zeroes[3 : 5], view[0 : 1])
#pragma omp target
  values[0] += view[0] + zeroes[3];
  CHECK_EQ(values[0], 2);
}

int main(int argc, char **argv) {
  alignment_is_kept();
  pointers_outside_their_section();
  an_empty_chunk_leaves_the_next_alone(argc - 1);
  constant_data_is_not_written();
  return test_result(on_device);
}
