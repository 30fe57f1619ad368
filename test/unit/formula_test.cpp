#include "libomptarget/device/formula.h"

#include <gtest/gtest.h>

#include <random>

namespace davit {
namespace {

using enum FormulaOperation;

uint64_t result_of(FormulaOperation operation, uint64_t left, uint64_t right) {
  return evaluate({{Argument, 0}, {Constant, right}, {operation, 0, 1}}, {&left, 1}).back();
}

TEST(Formula, EveryDivisionHasAResult) {
  constexpr uint64_t kLeast = uint64_t{1} << 63;
  EXPECT_EQ(result_of(Divide, kLeast, UINT64_MAX), kLeast);
  EXPECT_EQ(result_of(Divide, 7, 0), 0U);
  EXPECT_EQ(result_of(DivideUnsigned, 7, 0), 0U);
  EXPECT_EQ(result_of(DivisorMultiplier, 0, 32), 0U);
  EXPECT_EQ(static_cast<int64_t>(result_of(Divide, 7, -2)), -3);
}

TEST(Formula, MultiplyingByTheReciprocalDivides) {
  std::mt19937_64 random(1); // NOLINT(bugprone-random-generator-seed): runs must repeat.
  for (const unsigned bits : {32U, 64U})
    for (int i = 0; i < 100000; ++i) {
      const auto any = [&] { return random() >> (64 - 1 - random() % bits); };
      const uint64_t divisor = std::max<uint64_t>(any(), 1);
      const uint64_t number = i % 2 ? any() : any() / divisor * divisor;
      const __uint128_t high =
          __uint128_t{number} * result_of(DivisorMultiplier, divisor, bits) >> bits;
      ASSERT_EQ(static_cast<uint64_t>((number + high) >> result_of(DivisorShift, divisor, 0)),
                number / divisor)
          << number << " / " << divisor;
    }
}

} // namespace
} // namespace davit
