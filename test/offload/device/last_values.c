// What a serial loop leaves behind is exact. Intel's CPU runtime, with its own vectoriser on, gives
// the value of one iteration too many, and adds in another order.
#include "davit_test.h"

#include <stdint.h>

enum { COUNT = 70 };

typedef struct {
  uint32_t last_count;
  float last_time, sum;
} Left;

static Left run_loops(const int64_t *lengths, int which) {
  const uint64_t end = (uint64_t)lengths[which] % COUNT;
  Left left = {0};
  for (uint16_t k = 0; k < (uint16_t)end; ++k)
    left.last_count = k + 100U;
  float time = 5;
  for (int k = 0; k < (int)end; ++k, time += 7)
    left.last_time = time;
  for (int k = 0; k < (int)end; ++k)
    left.sum += k % 8 ? 1.0F : (float)(lengths[k] << 22);
  return left;
}

int main(void) {
  int64_t lengths[COUNT];
  Left got[COUNT];
  int on_device = 0;
  for (int i = 0; i < COUNT; ++i)
    lengths[i] = i;
#pragma omp target map(from : got, on_device)
  {
    on_device = ON_DEVICE;
    for (int i = 0; i < COUNT; ++i)
      got[i] = run_loops(lengths, i);
  }
  for (int i = 0; i < COUNT; ++i) {
    const Left expected = run_loops(lengths, i);
    CHECK_EQ(got[i].last_count, expected.last_count);
    CHECK(got[i].last_time == expected.last_time);
    CHECK(got[i].sum == expected.sum);
  }
  return test_result(on_device);
}
