// Types have the host's layout, whatever they take it from, and atomics of any size work.
// BUILD: %cxx -O2 -msse4.2 -D_FORTIFY_SOURCE=2 %s -o %exe
#include "../device/device_test.h"

#include <atomic>
#include <cfloat>
#include <cstddef>
#include <cstring>
#include <new>

struct Pair {
  long low, high;
};
struct Odd {
  char bytes[3];
};

#ifdef __SSE4_2__
constexpr int kLanes = 8;
#else
constexpr int kLanes = 2;
#endif

template <class T> struct After {
  char before;
  T value;
};
template <size_t kAlignment> struct alignas(kAlignment) Aligned {};

template <class... T> void measure(size_t *sizes) { ((*sizes++ = sizeof(After<T>)), ...); }

constexpr int kTypes = 14;
static void measure_all(size_t *sizes) {
  measure<Aligned<std::hardware_destructive_interference_size>,
          Aligned<std::hardware_constructive_interference_size>, Aligned<__BIGGEST_ALIGNMENT__>,
          std::max_align_t, _Atomic(Pair), _Atomic(Odd), std::atomic<Pair>, long double,
          char[__SIZEOF_LONG_DOUBLE__ + LDBL_MANT_DIG], float[kLanes], __bf16, _Float16, __float128,
          _BitInt(100)>(sizes);
}

int main(int argc, char **) {
  size_t on_host[kTypes], on_device[kTypes];
  measure_all(on_host);
#pragma omp target map(from : on_device)
  {
    NOTE_DEVICE();
    measure_all(on_device);
    char text[8] = "abcdefg";
    std::memset(text, 'x', 2 + argc);
    EXPECT(std::strcmp(text, "xxxdefg") == 0);
  }
  for (int i = 0; i < kTypes; ++i)
    CHECK_EQ(on_device[i], on_host[i]);

  After<std::atomic<Pair>> shared{0, Pair{0, 1000}};
  After<_Atomic(Pair)> swapped{};
#pragma omp target teams distribute parallel for num_teams(2) map(shared, swapped)
  for (int i = 0; i < 20; ++i) {
    Pair seen = shared.value.load();
    while (!shared.value.compare_exchange_weak(seen, {seen.low + 1, seen.high - i})) {
    }
    const Pair old = __c11_atomic_exchange(&swapped.value, Pair{i + 1, -i - 1}, __ATOMIC_SEQ_CST);
    EXPECT(old.low == -old.high);
  }
  CHECK(shared.value.load().low == 20 && shared.value.load().high == 810);
  CHECK(__c11_atomic_load(&swapped.value, __ATOMIC_SEQ_CST).low > 0);
  return device_result();
}
