#include "plugins/cuda/repeats.h"

#include <gtest/gtest.h>

namespace davit::cuda {
namespace {

KeptLaunch launch_with(uint64_t value) {
  void *const arguments[] = {&value};
  const size_t sizes[] = {sizeof value};
  KeptLaunch kept;
  kept.assign(nullptr, {.argument_count = 1, .arguments = arguments, .argument_sizes = sizes});
  return kept;
}

TEST(Repeats, PredictsEachPeriodFromWhereItWasFound) {
  for (size_t period = 1; period <= Repeats::kLongestPeriod; ++period) {
    Repeats repeats;
    size_t count = 0;
    size_t found = 0;
    while (found == 0 && count < 100)
      found = repeats.note(launch_with(count++ % period), 32);
    EXPECT_EQ(found, period);
    EXPECT_EQ(count, period + 32);
    const std::vector<KeptLaunch> expected = repeats.expected(period, 8);
    EXPECT_GE(expected.size(), 8);
    EXPECT_EQ(expected.size() % period, 0);
    for (const KeptLaunch &launch : expected)
      EXPECT_EQ(launch, launch_with(count++ % period));
  }
}

TEST(Repeats, FindsNoneWhereAnArgumentKeepsChanging) {
  Repeats repeats;
  for (uint64_t step = 0; step < 200; ++step)
    EXPECT_EQ(repeats.note(launch_with(step % 5 == 0 ? step : 0), 32), 0);
}

} // namespace
} // namespace davit::cuda
