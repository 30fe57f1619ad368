// Dividing by a captured value gives what the host's division gives, for any two numbers.
#include "davit_test.h"

#include <cstdint>
#include <limits>
#include <random>
#include <vector>

template <class T> std::vector<T> awkward_numbers() {
  std::vector<T> numbers;
  std::mt19937_64 random(1); // NOLINT(bugprone-random-generator-seed): a failure must repeat.
  for (const unsigned bit : {0, 1, 2, 7, 16, 30, 31, 32, 62, 63})
    for (const uint64_t near : {-1, 0, 1}) {
      numbers.push_back(static_cast<T>((uint64_t{1} << bit) + near));
      numbers.push_back(static_cast<T>(-((uint64_t{1} << bit) + near)));
      numbers.push_back(static_cast<T>(random() >> bit));
    }
  return numbers;
}

template <class T> int check() {
  const std::vector<T> numbers = awkward_numbers<T>();
  const size_t count = numbers.size();
  std::vector<T> results(4 * count);
  const T *in = numbers.data();
  T *out = results.data();
  const auto divide = [](T number, T divisor, T *to) {
    constexpr T kLeast = std::numeric_limits<T>::min();
    const T safe = number == kLeast && divisor == static_cast<T>(-1) ? 0 : number;
    const T natural =
        number & (std::numeric_limits<T>::max() >> !std::numeric_limits<T>::is_signed);
    to[0] = safe / divisor;
    to[1] = safe % divisor;
    to[2] = natural / divisor;
    to[3] = natural % static_cast<T>(divisor / 3 | 1);
  };
  int on_device = 0;
  for (const T divisor : numbers) {
    if (divisor == 0)
      continue;
#pragma omp target teams distribute parallel for map(to : in[0 : count])                           \
    map(from : out[0 : 4 * count], on_device)
    for (size_t i = 0; i < count; ++i) {
      divide(in[i], divisor, out + 4 * i);
      if (i == 0)
        on_device = ON_DEVICE;
    }
    int wrong = 0;
    for (size_t i = 0; i < count; ++i) {
      T expected[4];
      divide(in[i], divisor, expected);
      wrong += !std::equal(expected, expected + 4, out + 4 * i);
    }
    CHECK_EQ(wrong, 0);
  }
  return on_device;
}

int main() {
  return test_result(check<int32_t>() & check<uint32_t>() & check<int64_t>() & check<uint64_t>());
}
