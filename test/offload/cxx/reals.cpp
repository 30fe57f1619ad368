// long double, _Float16 and __bf16 give the host's bits, and so do <random>'s distributions, which
// compute with long double.
#include "davit_test.h"

#include <cfloat>
#include <cmath>
#include <cstring>
#include <random>

struct Case {
  char before;
  long double x, y, results[7];
  double as_double;
  float as_float;
  long facts;
  _Float16 halves[3];
  __bf16 brains[2];
};

static void compute(Case &c) {
  c.results[0] = c.x + c.y;
  c.results[1] = c.x - c.y;
  c.results[2] = c.x * c.y;
  c.results[3] = c.x / c.y;
  c.as_double = static_cast<double>(c.x);
  c.as_float = static_cast<float>(c.y);
  c.results[4] = -std::fabs(static_cast<long double>(c.as_double));
  const long whole = std::fabs(c.x) < 9e18L ? static_cast<long>(c.x) : -1;
  c.results[5] = static_cast<unsigned long>(whole) + static_cast<long double>(whole);
  c.facts = (c.x < c.y) + 2 * (c.x == c.y) + 4 * std::isnan(c.x) + 8 * std::isnormal(c.y);
  c.halves[0] = static_cast<_Float16>(c.as_float);
  c.halves[1] = static_cast<_Float16>(c.as_double);
  c.halves[2] = c.halves[0] * c.halves[1];
  c.brains[0] = static_cast<__bf16>(c.as_float);
  c.brains[1] = c.brains[0] + c.brains[0];
  c.results[6] = static_cast<float>(c.halves[0]) + static_cast<long double>(c.brains[0]);
}

static bool same(long double a, long double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

template <class Engine> double draw(int seed) {
  Engine engine(seed);
  return std::uniform_real_distribution<double>(1, 2)(engine) +
         std::generate_canonical<float, 24>(engine) + std::normal_distribution<double>()(engine);
}

static double draws(int seed) {
  return draw<std::minstd_rand>(seed) + draw<std::ranlux24_base>(seed);
}

int main() {
  const long double values[] = {0,        -0.0L,     1,        -1 - LDBL_EPSILON, 1 / 3.0L,
                                65519.9L, -65520,    3.1e-8L,  6.1e-5L,           0x1.01p0L,
                                -8.7e18L, 1e-310L,   LDBL_MAX, LDBL_MIN,          LDBL_TRUE_MIN,
                                0x1p-64L, HUGE_VALL, NAN};
  constexpr int kValues = std::size(values), kCases = kValues * kValues;
  static Case cases[kCases];
  for (int i = 0; i < kCases; ++i)
    cases[i] = {0, values[i / kValues], values[i % kValues]};
#pragma omp target teams distribute parallel for map(cases)
  for (int i = 0; i < kCases; ++i)
    compute(cases[i]);
  for (const Case &got : cases) {
    Case expected = got;
    compute(expected);
    for (int i = 0; i < 7; ++i)
      CHECK(same(got.results[i], expected.results[i]));
    CHECK(same(got.as_double, expected.as_double) && same(got.as_float, expected.as_float));
    CHECK_EQ(got.facts, expected.facts);
    for (int i = 0; i < 3; ++i)
      CHECK(same(got.halves[i], expected.halves[i]));
    for (int i = 0; i < 2; ++i)
      CHECK(same(static_cast<float>(got.brains[i]), static_cast<float>(expected.brains[i])));
  }

  int on_device = 0;
  double drawn[8];
  _Float16 count = 0;
  long double total = 0x1p60L;
#pragma omp target teams distribute parallel for map(on_device, drawn, count) reduction(+ : total)
  for (int i = 0; i < 8; ++i) {
    drawn[i] = draws(i + 1);
    total += i / 4.0L;
#pragma omp atomic
    count += static_cast<_Float16>(0.5F);
    if (i == 0)
      on_device = ON_DEVICE;
  }
  for (int i = 0; i < 8; ++i)
    CHECK_NEAR(drawn[i], draws(i + 1), 1e-12);
  CHECK_NEAR(count, 4, 0);
  CHECK(total == 0x1p60L + 7);
  return test_result(on_device);
}
