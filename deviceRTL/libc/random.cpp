// The random numbers of <stdlib.h>.
#include <stdint.h>

namespace {

/// `rand` scrambles a counter, so that threads can draw from one sequence without a lock.
constexpr uint64_t kStep = 0x9e3779b97f4a7c15;
uint64_t position = 1;

/// POSIX's generator, whose state is three 16-bit words with the lowest first.
uint64_t next_48_bits(uint16_t *state) {
  const uint64_t last = state[0] | uint64_t{state[1]} << 16 | uint64_t{state[2]} << 32;
  const uint64_t next = (last * 0x5deece66d + 0xb) & 0xffffffffffff;
  for (int i = 0; i < 3; ++i)
    state[i] = static_cast<uint16_t>(next >> 16 * i);
  return next;
}

} // namespace

extern "C" {

void srand(unsigned seed) { __atomic_store_n(&position, uint64_t{seed}, __ATOMIC_RELAXED); }

int rand() {
  uint64_t bits = __atomic_add_fetch(&position, kStep, __ATOMIC_RELAXED);
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return static_cast<int>(bits >> 33);
}

/// As in glibc: 11, 10 and 10 bits from three steps of the C standard's example.
int rand_r(unsigned *state) {
  const auto draw = [&](int bits) {
    *state = *state * 1103515245 + 12345;
    return static_cast<int>(*state >> 16) & ((1 << bits) - 1);
  };
  const int high = draw(11), middle = draw(10);
  return high << 20 | middle << 10 | draw(10);
}

double erand48(uint16_t *state) { return static_cast<double>(next_48_bits(state)) * 0x1p-48; }
long nrand48(uint16_t *state) { return static_cast<long>(next_48_bits(state) >> 17); }
long jrand48(uint16_t *state) { return static_cast<int32_t>(next_48_bits(state) >> 16); }
}
