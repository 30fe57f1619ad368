// Everything that SPIR-V has no instruction for gives the same bits on the device as on the host.
#include "davit_test.h"

#include <cstdint>
#include <cstring>

namespace {

constexpr int kCases = 64;
constexpr int kResults = 256;

#pragma omp begin declare target
struct Results {
  uint64_t *next;
  template <class... T> void put(T... values) { (put_one(values), ...); }
  template <class T> void put_one(T value) {
    *next++ = static_cast<uint64_t>(value);
    if constexpr (sizeof(T) > 8)
      *next++ = static_cast<uint64_t>(value >> 64);
  }
  void put_one(float value) { put_one(__builtin_bit_cast(uint32_t, value)); }
};

template <int Bits> void odd_width(const uint64_t *in, Results &out) {
  using Unsigned = unsigned _BitInt(Bits);
  using Signed = _BitInt(Bits);
  using Whole = unsigned _BitInt(128);
  const auto x = static_cast<Unsigned>(Whole{in[0]} << 64 | in[1]);
  const auto y = static_cast<Unsigned>(Whole{in[2]} << 64 | in[3]);
  const auto sx = static_cast<Signed>(x);
  const auto sy = static_cast<Signed>(y);
  const unsigned shift = in[3] % Bits;
  const Signed divisor = (sy >> shift & ~Signed{1}) | Signed{2};
  out.put(x + y, x - y, x * y, x << shift, x >> shift, sx >> shift, x / Unsigned(divisor),
          sx % divisor, x < y, sx < sy, __builtin_clzg(x, Bits), __builtin_ctzg(x, Bits),
          __builtin_popcountg(x), static_cast<float>(sx),
          static_cast<Signed>(static_cast<float>(sx >> 1)));
}

template <class T> void checked(T x, T y, Results &out) {
  T result;
  out.put(__builtin_add_overflow(x, y, &result), __builtin_sub_overflow(x, y, &result),
          __builtin_mul_overflow(x, y, &result), __builtin_elementwise_add_sat(x, y),
          __builtin_elementwise_sub_sat(x, y), __builtin_elementwise_bitreverse(x));
}

struct [[gnu::packed]] Packed {
  uint32_t low : 7, high : 17;
  uint8_t neighbour;
};

struct Pair {
  uint64_t first;
  float second[3];
};

[[gnu::noinline]] Pair swapped(Pair pair, bool wanted) {
  return wanted ? Pair{~pair.first, {pair.second[2], pair.second[1], pair.second[0]}} : pair;
}

void composites(const uint64_t *in, Results &out) {
  using Ints = int32_t __attribute__((ext_vector_type(8)));
  using Bytes = uint8_t __attribute__((ext_vector_type(32)));
  using Three = float __attribute__((ext_vector_type(3)));
  Ints ints;
  std::memcpy(&ints, in, sizeof ints);
  const Bytes bytes = __builtin_bit_cast(Bytes, ints) * 3;
  const Three three = __builtin_convertvector(ints.s025 & 255, Three) * 0.5F;
  out.put(__builtin_reduce_xor(ints < ints.s76543210 ? ints : ~ints), __builtin_reduce_max(bytes),
          bytes[in[0] % 32], three.x + three.y + three.z);
  const Pair pair = swapped({in[0], {three.x, three.y, three.z}}, in[1] & 1);
  out.put(pair.first, pair.second[0]);

  // Written in place, so that a store of three bytes is really made.
  *out.next = in[0];
  reinterpret_cast<volatile Packed *>(out.next++)->high = in[1];
  auto *text = reinterpret_cast<char *>(out.next);
  __builtin_memcpy(text, in, 32);
  __builtin_memmove(text + in[0] % 8, text + in[1] % 8, in[2] % 24);
  __builtin_memset(text + in[1] % 16, static_cast<int>(in[3]), in[0] % 8);
  out.next += 4;
}

void compute(const uint64_t *in, uint64_t *results) {
  Results out{results};
  odd_width<5>(in, out);
  odd_width<24>(in, out);
  odd_width<47>(in, out);
  odd_width<65>(in, out);
  odd_width<128>(in, out);
  checked<int8_t>(in[0], in[1], out);
  checked<uint16_t>(in[0], in[1], out);
  checked<int32_t>(in[0], in[1], out);
  checked<int64_t>(in[0], in[1], out);
  checked<uint64_t>(in[0], in[1], out);
  out.put(__builtin_rotateleft64(in[0], in[1]), __builtin_rotateright8(in[0], in[1]),
          __builtin_bswap64(in[0]), __builtin_bswap16(in[0]));

  // The optimiser computes this sum in closed form, with 65 bits.
  uint64_t squares = 0;
  for (uint64_t i = 0; i < in[0] % 100; ++i)
    squares += i * i;
  const auto real = __builtin_bit_cast(float, static_cast<uint32_t>(in[0] >> 32));
  out.put(squares, __builtin_fpclassify(1, 2, 3, 4, 5, real), __builtin_copysignf(2, real));
  composites(in, out);
}
#pragma omp end declare target

uint64_t inputs[kCases][4];
uint64_t actual[kCases][kResults];

} // namespace

int main() {
  const uint64_t edges[] = {0, 1, UINT64_MAX, INT64_MAX, uint64_t{1} << 63, 0x7f80000000000080};
  uint64_t state = 1;
  for (auto &input : inputs)
    for (uint64_t &word : input) {
      state = state * 6364136223846793005 + 1442695040888963407;
      word = state >> 60 < 6 ? edges[state >> 60] : state * state ^ state >> 29;
    }

  int on_device = 0;
#pragma omp target map(to : inputs) map(tofrom : actual, on_device)
  {
    on_device = ON_DEVICE;
    for (int i = 0; i < kCases; ++i)
      compute(inputs[i], actual[i]);
  }
  for (int i = 0; i < kCases; ++i) {
    uint64_t expected[kResults] = {};
    compute(inputs[i], expected);
    for (int j = 0; j < kResults; ++j)
      if (actual[i][j] != expected[j] && test_fail())
        fprintf(stderr, "case %d, result %d: %lx, not %lx\n", i, j, actual[i][j], expected[j]);
  }
  return test_result(on_device);
}
