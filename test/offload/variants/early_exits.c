// Loops that end on a condition or after a constant number of passes leave at the right pass.
#include "davit_test.h"

enum { kCount = 300 };

#define STEPS_UP_TO(limit)                                                                         \
  static int steps_up_to_##limit(unsigned state, unsigned *last) {                                 \
    int steps = 0;                                                                                 \
    for (; steps < (limit) && state % 37 != 0; ++steps)                                            \
      state = state * 1664525 + 1013904223;                                                        \
    *last = state;                                                                                 \
    return steps;                                                                                  \
  }
STEPS_UP_TO(40)
STEPS_UP_TO(41)
STEPS_UP_TO(43)

// These end with the last bit of a word, which may have none.
static unsigned by_bits(unsigned word) {
  unsigned sum = 0, rest = word;
  for (; rest; rest &= rest - 1)
    ++sum;
  rest = word;
  do
    sum = 3 * sum + (rest & -rest) + 1;
  while (rest &= rest - 1);
  return sum;
}

static unsigned digest(unsigned seed) {
  unsigned last[3];
  const int steps = steps_up_to_40(seed, last) << 16 | steps_up_to_41(seed + 1, last + 1) << 8 |
                    steps_up_to_43(seed + 2, last + 2);
  return by_bits(seed * 0x1010101) + steps + last[0] + 3 * last[1] + 5 * last[2];
}

int main(void) {
  unsigned digests[kCount];
  int on_device = 0;
#pragma omp target teams distribute parallel for map(from : digests) reduction(| : on_device)
  for (int i = 0; i < kCount; ++i) {
    digests[i] = digest(i);
    on_device |= ON_DEVICE;
  }
  for (int i = 0; i < kCount; ++i)
    CHECK_EQ(digests[i], digest(i));
  return test_result(on_device);
}
