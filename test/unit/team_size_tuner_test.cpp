#include "libomptarget/device/team_size_tuner.h"

#include <gtest/gtest.h>

#include <functional>
#include <random>

namespace davit {
namespace {

constexpr TeamSizeTuner::Launch kLaunch{1'000'000, 256, 1024, true};
using Cost = std::function<uint64_t(uint32_t threads)>;

struct Outcome {
  uint32_t threads = 0;
  int trials = 0;
};

Outcome repeat(TeamSizeTuner &tuner, const Cost &cost, TeamSizeTuner::Launch launch = kLaunch,
               int times = 100) {
  Outcome outcome;
  for (int i = 0; i < times; ++i) {
    const auto [threads, is_trial] = tuner.choose(launch);
    EXPECT_LE(threads, launch.most_threads);
    outcome.threads = threads;
    outcome.trials += is_trial;
    if (is_trial)
      tuner.record(cost(threads));
  }
  return outcome;
}

Cost best_at(uint32_t best) {
  return [best](uint32_t threads) { return threads == best ? 80'000 : 100'000 - threads / 8; };
}

TEST(TeamSizeTuner, SettlesOnTheFastestSize) {
  for (const uint32_t best : {64, 128, 256, 512}) {
    TeamSizeTuner tuner;
    EXPECT_EQ(repeat(tuner, best_at(best)).threads, best);
    EXPECT_EQ(repeat(tuner, best_at(best)).trials, 0);
  }
}

TEST(TeamSizeTuner, TriesASlowerSizeOnce) {
  TeamSizeTuner tuner;
  EXPECT_EQ(repeat(tuner, best_at(256)).trials, 4);
}

TEST(TeamSizeTuner, LeavesAloneWhatItCannotJudge) {
  TeamSizeTuner rare;
  EXPECT_EQ(repeat(rare, best_at(64), kLaunch, TeamSizeTuner::kWarmUp).trials, 0);
  TeamSizeTuner deferred;
  EXPECT_EQ(repeat(deferred, best_at(64), {1'000'000, 256, 1024, false}).trials, 0);
  TeamSizeTuner brief;
  EXPECT_EQ(repeat(brief, [](uint32_t threads) { return 10 * threads; }).threads, 256U);
  TeamSizeTuner shrinking;
  for (uint64_t iterations = 1000; iterations > 0; --iterations)
    EXPECT_FALSE(shrinking.choose({iterations, 256, 1024, true}).is_trial);
}

TEST(TeamSizeTuner, KeepsToTheLimitAndToTheWorkThatItTimed) {
  TeamSizeTuner tuner;
  EXPECT_EQ(repeat(tuner, best_at(128), {1'000'000, 256, 256, true}).threads, 128U);
  EXPECT_EQ(repeat(tuner, best_at(128), {5000, 64, 256, true}).threads, 64U);
}

TEST(TeamSizeTuner, OthersDoNotWaitForATrial) {
  TeamSizeTuner tuner;
  while (!tuner.choose(kLaunch).is_trial) {
  }
  const auto [threads, is_trial] = tuner.choose(kLaunch);
  EXPECT_EQ(threads, 256U);
  EXPECT_FALSE(is_trial);
}

TEST(TeamSizeTuner, NoiseSeldomDecidesAndTrialsEnd) {
  std::mt19937 random(1); // NOLINT(bugprone-random-generator-seed): runs must repeat.
  int changed = 0;
  for (int i = 0; i < 1000; ++i) {
    TeamSizeTuner tuner;
    const Outcome outcome = repeat(tuner, [&](uint32_t) { return 100'000 + random() % 100'000; });
    EXPECT_LE(outcome.trials, 4 * TeamSizeTuner::kSamples);
    changed += outcome.threads != 256;
  }
  EXPECT_LT(changed, 50);
}

} // namespace
} // namespace davit
