// Code whose size would grow exponentially if it were inlined or recomputed, or which a CPU driver
// would take minutes to compile as it stands.
// UNSUPPORTED: rusticl
// WHY: Rusticl can take over two minutes on it.
#include "../device/device_test.h"

#include <assert.h>

#pragma omp begin declare target
typedef struct {
  int steps, left, right;
} Walk;

__attribute__((noinline)) static Walk level0(Walk walk) {
  assert(walk.steps >= 0);
  return (Walk){walk.steps + 1, walk.right, walk.left};
}
#define LEVEL(above, below)                                                                        \
  __attribute__((noinline)) static Walk level##above(Walk walk) {                                  \
    walk = level##below(walk);                                                                     \
    return walk.left < 0 ? level##below(level##below(level##below(walk))) : walk;                  \
  }
LEVEL(1, 0)
LEVEL(2, 1)
LEVEL(3, 2)
LEVEL(4, 3)
LEVEL(5, 4)
LEVEL(6, 5)
LEVEL(7, 6)
LEVEL(8, 7)
LEVEL(9, 8)

#define THRICE(statement) statement statement statement
static unsigned scramble(unsigned x) {
  THRICE(THRICE(THRICE(x += x << 10; x ^= x >> 6;)))
  return x;
}
#pragma omp end declare target

#define SUM _Pragma("omp for reduction(+ : sum)") for (int i = 0; i < 8 * argc; ++i) sum += i;

int main(int argc, char **argv) {
  (void)argv;
  const unsigned expected = scramble(argc);
  int arrivals = 0;
#pragma omp target teams num_teams(2) map(arrivals)
  {
    int place;
#pragma omp atomic capture
    place = arrivals++;
    const unsigned seed = scramble(argc);
#pragma omp parallel for
    for (int i = 0; i < 4; ++i)
      EXPECT(seed == expected && level9((Walk){place, i, argc}).steps == place + 1);
  }
#pragma omp target thread_limit(4)
  {
    NOTE_DEVICE();
    int sum = 0;
#pragma omp parallel num_threads(1 + argc)
    {THRICE(THRICE(THRICE(SUM)))} EXPECT(sum == 27 * 28);
  }
  return device_result();
}
