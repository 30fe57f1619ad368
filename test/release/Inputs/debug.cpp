// Built with -O0 -g, for which Clang wraps each outlined function in another.
#include "parts.h"

#pragma omp begin declare target
int triple_in_debug_object(int value) { return 3 * value; }
#pragma omp end declare target

void check_debug_object() {
  int squares[50], on_device = 0;
  long sum = 0;
#pragma omp target teams distribute parallel for map(from : squares) map(on_device)                \
    reduction(+ : sum)
  for (int i = 0; i < 50; ++i) {
    if (i == 0)
      on_device = !omp_is_initial_device();
    sum += squares[i] = i * i;
  }
  EXPECT(on_device, 1);
  EXPECT(squares[49], 2401);
  EXPECT(sum, 40425);
}
