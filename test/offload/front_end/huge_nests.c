// Nests of more than 2^31 iterations. The optimiser finds the results without running them.
// DEVICES: host
// UNSUPPORTED: debug
// WHY: Unoptimised, the loops take minutes.
#include "../device/device_test.h"

static void huge_nests(int one) {
  const unsigned short side = 65535 * one;
  unsigned short i = 0, j = 0, k = 0;
  long number = 0;
#pragma omp simd collapse(3) linear(number : 2)
  for (i = 0; i < side; ++i)
    for (j = 0; j < side; ++j)
      for (k = 0; k < 3; ++k)
        number += 2;
  EXPECT(number == 6L * side * side);

  int last = 0;
#pragma omp simd collapse(3) lastprivate(last)
  for (int plane = 0; plane < 3 * one; ++plane)
    for (int row = 0; row < 70000 * one; ++row)
      for (int column = 0; column < 70000 * one; ++column)
        last = plane + row;
  EXPECT(last == 70001);
}

int main(int argc, char **argv) {
  (void)argv;
#pragma omp target
  {
    NOTE_DEVICE();
    huge_nests(argc);
  }
  return device_result();
}
