// Copies of every size class, at odd addresses, move exactly their bytes, also from two threads.
// These devices copy through pinned chunks on several threads.
// DEVICES: hsa-sim || real-gpu
#include "davit_test.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>

enum { kMargin = 67 };

static unsigned char byte_at(size_t index) { return (unsigned char)(index * 2654435761U >> 13); }

static int round_trip(size_t size) {
  unsigned char *whole = malloc(size + 2 * kMargin), *data = whole + kMargin;
  for (size_t i = 0; i < size; ++i)
    data[i] = byte_at(i);
#pragma omp target enter data map(to : data[ : size])
  memset(whole, 0xee, size + 2 * kMargin);
  int on_device = 0;
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE && data[size - 1] == byte_at(size - 1);
#pragma omp target exit data map(from : data[ : size])
  size_t wrong = 0;
  for (size_t i = 0; i < size; ++i)
    wrong += data[i] != byte_at(i);
  for (size_t i = 0; i < kMargin; ++i)
    wrong += whole[i] != 0xee || data[size + i] != 0xee;
  free(whole);
  return on_device && wrong == 0;
}

int main(void) {
  const size_t largest = (size_t)(omp_get_num_procs() < 8 ? omp_get_num_procs() : 8) << 24;
  const size_t sizes[] = {256 << 10, (256 << 10) + 1, 3000001, largest + 13, 9000007, 300001};
  int right = 1;
#pragma omp parallel for num_threads(2) reduction(& : right)
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; ++i)
    right &= round_trip(sizes[i]);
  CHECK(right);
  return test_result(right);
}
