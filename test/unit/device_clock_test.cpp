#include "plugins/level_zero/device_clock.h"

#include <gtest/gtest.h>

#include <random>

namespace davit::level_zero {
namespace {

// A day of commands on a 32-bit counter that wraps every 224 s and runs 50 ppm fast. Each starts up
// to 10 s after it is queued, and pairs of them are asked about in the wrong order.
TEST(DeviceClock, FollowsACounterThroughItsWraps) {
  constexpr uint64_t kTicksPerSecond = 19'200'000;
  constexpr int64_t kSecond = 1'000'000'000;
  DeviceClock clock(kTicksPerSecond, 32);
  std::mt19937_64 random(1); // NOLINT(bugprone-random-generator-seed): repeatable.
  std::optional<double> origin;

  const auto check = [&](int64_t queued_ns) {
    const double seconds = static_cast<double>(queued_ns + random() % (10 * kSecond)) / kSecond;
    const auto start = static_cast<uint64_t>(seconds * 1.00005 * kTicksPerSecond);
    const uint64_t length = random() % (100 * kTicksPerSecond);
    const DeviceClock::Interval ns =
        clock.to_nanoseconds({start & UINT32_MAX, (start + length) & UINT32_MAX}, queued_ns);
    const double offset = ns.start - 1e9 * start / kTicksPerSecond;
    origin = origin.value_or(offset);
    EXPECT_NEAR(offset, *origin, 2);
    EXPECT_NEAR(ns.end - ns.start, 1e9 * length / kTicksPerSecond, 2);
  };
  for (int64_t now = 0; now < 86'400 * kSecond; now += random() % (1000 * kSecond)) {
    check(now + 300 * kSecond);
    check(now);
  }
}

} // namespace
} // namespace davit::level_zero
