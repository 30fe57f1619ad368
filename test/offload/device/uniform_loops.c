// Nested loops under conditions, which all threads run alike. PoCL alone runs parts of these twice,
// or crashes, both in a kernel without barriers and in the GPU variant of one with them.
#include "davit_test.h"

enum { COUNT = 12, CELLS = 8 };

static void stir(unsigned *cell, const unsigned *trips, int i) {
  *cell = trips[i] & 1 ? *cell + 3 : *cell ^ 0x55;
  for (unsigned outer = 0; outer < trips[i] % 4; ++outer) {
    *cell += 1;
    for (unsigned long inner = 0, end = trips[COUNT + i] % 70; inner < end; ++inner)
      *cell = *cell * 3 + inner;
  }
  *cell += 7;
}

int main(void) {
  unsigned got[CELLS] = {0}, expected[CELLS] = {0}, trips[2 * COUNT];
  int count = COUNT, threads = 1, on_device = 0;
  for (int i = 0; i < 2 * COUNT; ++i)
    trips[i] = i * 7 % 5;

#pragma omp target map(got)
  for (int i = 0; i < count; ++i)
    stir(got, trips, i);

#pragma omp target parallel thread_limit(threads) map(got, on_device)
  {
    for (int i = 0; i < count; ++i) {
      if (i == 0)
        on_device = ON_DEVICE;
      stir(&got[i % CELLS], trips, i);
    }
#pragma omp barrier
    got[0] += omp_get_thread_num();
  }

  for (int i = 0; i < count; ++i)
    stir(expected, trips, i);
  for (int i = 0; i < count; ++i)
    stir(&expected[i % CELLS], trips, i);
  for (int i = 0; i < CELLS; ++i)
    CHECK_EQ(got[i], expected[i]);
  return test_result(on_device);
}
