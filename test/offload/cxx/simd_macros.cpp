// A header with a path for the host's instructions takes its portable one on a device, and its
// types keep the host's layout.
// BUILD: %cxx -msse4.2 %s -o %exe
#include "davit_test.h"

#ifdef __SSE4_2__
#include <immintrin.h>

struct alignas(32) Quad {
  __m128 lanes;
  void floor() { lanes = _mm_floor_ps(lanes); }
};
union Bits {
  __m128i all;
  int words[4];
};
#else
struct Quad {
  float lanes[4];
  void floor() {
    asm("# A comment for the host's assembler.");
    for (float &lane : lanes)
      lane = __builtin_floorf(lane);
  }
};
union Bits {
  int words[4];
};
#endif

#ifdef __x86_64__
static unsigned reversed(unsigned word) {
  asm("bswap %0" : "+a"(word));
  return word;
}
#else
static unsigned reversed(unsigned word) { return __builtin_bswap32(word); }
#endif

// The system's headers still know the processor.
#include <cstdint>
#include <sys/types.h>
static_assert(sizeof(intptr_t) == 8 && sizeof(nlink_t) == 8);

struct Named {
  char letter;
};
struct Cell : Named {
  Quad quad;
  char flag;
  Bits bits;
};
struct Grid {
  Cell *cells;
};

int main() {
  int on_device = 0;
  Cell cells[2] = {{}, {{'b'}, {{1.5F, 2.5F, 3.5F, 4.5F}}}};
  Grid grid{cells};
#pragma omp target map(on_device, grid, grid.cells[0 : 2])
  {
    on_device = ON_DEVICE;
    grid.cells[1].quad.floor();
    grid.cells[1].bits.words[3] = reversed(grid.cells[1].letter);
  }
  CHECK_NEAR(cells[1].quad.lanes[2], 3, 0);
  CHECK_EQ(cells[1].bits.words[3], 'b' << 24);
  return test_result(on_device);
}
