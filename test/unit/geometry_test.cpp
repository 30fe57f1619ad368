#include "libomptarget/device/geometry.h"

#include <gtest/gtest.h>

#include <random>

namespace davit {
namespace {

constexpr davit_device_info kGpu{.compute_units = 100,
                                 .threads_per_unit = 2048,
                                 .warp_size = 32,
                                 .max_group_size = 1024,
                                 .max_groups = 1 << 30};
constexpr davit_device_info kCpu{
    .flags = DAVIT_DEVICE_CPU, .compute_units = 8, .max_group_size = 4096, .max_groups = 1 << 30};
constexpr KernelTraits kLoop{.work_unit = WorkUnit::Thread};
constexpr uint32_t kNoTeamsConstruct = UINT32_MAX;

using Size = std::pair<uint32_t, uint32_t>;

Size size_of(const KernelTraits &traits, const LaunchRequest &request,
             const davit_device_info &device = kGpu, const davit_kernel_info &kernel = {}) {
  const Geometry geometry = choose_geometry(traits, kernel, device, request);
  return {geometry.groups[0], geometry.group_size[0]};
}

TEST(Geometry, ALoopGetsAThreadForEachIteration) {
  EXPECT_EQ(size_of(kLoop, {.trip_count = 1'000'001}), Size(3907, 256));
  EXPECT_EQ(size_of(kLoop, {.trip_count = 4096}), Size(64, 64));
  EXPECT_EQ(size_of({.work_unit = WorkUnit::Team}, {.trip_count = 5000}), Size(5000, 256));
}

TEST(Geometry, FixedCostsAreSpreadOverSeveralIterations) {
  const KernelTraits reduction{.work_unit = WorkUnit::Thread, .reduces_across_teams = true};
  EXPECT_EQ(size_of(reduction, {.trip_count = 1 << 30}), Size(3200, 256));
  EXPECT_EQ(size_of(reduction, {.trip_count = 1 << 30}, kGpu, {.resident_threads = 1024}),
            Size(1600, 256));
  EXPECT_EQ(size_of(reduction, {.trip_count = 4096}), Size(16, 256));
  const KernelTraits collapsed{.work_unit = WorkUnit::Thread, .costly_start = true};
  EXPECT_EQ(size_of(collapsed, {.trip_count = 1 << 26}), Size(1 << 16, 256));
}

TEST(Geometry, ClausesComeBeforeControlVariables) {
  EXPECT_EQ(size_of(kLoop, {{7}, {33}, 10, 2, 5}), Size(7, 33));
  EXPECT_EQ(size_of(kLoop, {{}, {}, 1000, 2, 5}), Size(2, 5));
  EXPECT_EQ(size_of({}, {.teams = {kNoTeamsConstruct}, .max_teams = 9}), Size(1, 256));
  EXPECT_EQ(size_of({.wanted_threads = 600}, {.teams = {1}}), Size(1, 600));
}

TEST(Geometry, ThreadsThatPlayTeamsObeyALimitOnTeams) {
  const KernelTraits traits{.work_unit = WorkUnit::ThreadAsTeam};
  EXPECT_EQ(size_of(traits, {.threads = {1}, .trip_count = 1 << 20}), Size(4096, 256));
  EXPECT_EQ(size_of(traits, {.teams = {3}, .trip_count = 1 << 20}), Size(3, 1));
  EXPECT_EQ(size_of(traits, {.trip_count = 1 << 20, .max_teams = 3}), Size(3, 1));
}

TEST(Geometry, ThreadsPlayTeamsWhereTheProgramCannotTell) {
  KernelTraits traits{.work_unit = WorkUnit::ThreadAsTeam};
  EXPECT_EQ(
      size_of(traits, {.teams = {1 << 20}, .trip_count = 1 << 20, .is_trip_count_exact = true}),
      Size(4096, 256));
  EXPECT_EQ(size_of(traits, {.teams = {1 << 20}, .trip_count = 1 << 20}), Size(1 << 20, 1));
  traits.may_have_fewer_teams = true;
  EXPECT_EQ(size_of(traits, {.teams = {6400}, .trip_count = 1 << 20}), Size(100, 64));
  EXPECT_EQ(size_of(traits, {.teams = {1}, .trip_count = 1 << 20}), Size(1, 1));
}

TEST(Geometry, TeamsThatWouldOnlyCostTimeAreLeftOut) {
  KernelTraits traits{.work_unit = WorkUnit::Thread, .may_have_fewer_teams = true};
  EXPECT_EQ(size_of(traits, {{1 << 20}, {256}, 1 << 20}), Size(4096, 256));
  EXPECT_EQ(size_of(traits, {{5}, {256}, 1 << 20}), Size(5, 256));
  traits.reduces_across_teams = true;
  EXPECT_EQ(size_of(traits, {{4096}, {256}, 1 << 20}), Size(800, 256));
}

TEST(Geometry, ATeamHasTheThreadsThatItsRegionsCanUse) {
  const KernelTraits traits{.work_unit = WorkUnit::Team};
  EXPECT_EQ(size_of(traits, {.trip_count = 1 << 20, .team_iterations = 40}).second, 64U);
  EXPECT_EQ(size_of(traits, {.trip_count = 1 << 20, .team_iterations = 512}).second, 128U);
  EXPECT_EQ(size_of(traits, {.trip_count = 10, .team_iterations = 512}).second, 256U);
  EXPECT_EQ(size_of(traits, {.trip_count = 10, .region_threads = 600}).second, 600U);
  EXPECT_EQ(size_of(traits, {.threads = {128}, .trip_count = 10, .region_threads = 7}).second, 7U);
}

TEST(Geometry, AKernelWithManyRegistersGetsSmallTeams) {
  EXPECT_EQ(size_of(kLoop, {.trip_count = 1 << 20}, kGpu, {.resident_threads = 1024}).second, 128U);
  EXPECT_EQ(size_of(kLoop, {.trip_count = 1 << 20}, kGpu, {.resident_threads = 512}).second, 64U);
}

TEST(Geometry, ABareKernelGetsExactlyWhatItAsksFor) {
  const Geometry geometry = choose_geometry({.bare = true}, {}, kGpu, {{2, 3, 0}, {2000, 5, 6}});
  EXPECT_EQ(std::vector(geometry.groups, geometry.groups + 3), std::vector<uint32_t>({2, 3, 1}));
  EXPECT_EQ(std::vector(geometry.group_size, geometry.group_size + 3),
            std::vector<uint32_t>({2000, 5, 6}));
}

TEST(Geometry, TheCpuShapeIsUsedUnlessThreadsAreAskedForAndSeen) {
  const KernelTraits cpu{
      .shape = KernelShape::Cpu, .max_threads = 1, .work_unit = WorkUnit::Thread};
  Image::Kernel kernel{.variants = {{}, {.traits = cpu}}};
  EXPECT_EQ(choose_variant(kernel, kGpu, {}), 0U);
  EXPECT_EQ(choose_variant(kernel, kCpu, {.gpu_shape_only = true}), 0U);
  EXPECT_EQ(choose_variant(kernel, kCpu, {.threads = {64}}), 1U);
  kernel.variants[1].traits.threads_visible = true;
  EXPECT_EQ(choose_variant(kernel, kCpu, {}), 1U);
  EXPECT_EQ(choose_variant(kernel, kCpu, {.threads = {64}}), 0U);
  EXPECT_EQ(choose_variant(kernel, kCpu, {.teams_thread_limit = 64}), 0U);
  EXPECT_EQ(size_of(cpu, {.threads = {64}, .trip_count = 1 << 20}, kCpu), Size(64, 1));
  EXPECT_EQ(size_of(cpu, {.trip_count = 3}, kCpu), Size(3, 1));
}

TEST(Geometry, EveryLimitHolds) {
  std::mt19937_64 random(1); // NOLINT(bugprone-random-generator-seed): runs must repeat.
  // Often 0, and otherwise of any magnitude.
  const auto any = [&](unsigned bits) {
    return random() % 3 ? random() >> (64 - 1 - random() % bits) : 0;
  };
  const auto any32 = [&](unsigned bits) { return static_cast<uint32_t>(any(bits)); };
  for (int i = 0; i < 20000; ++i) {
    const KernelTraits traits{.max_threads = any32(11),
                              .scratch_bytes_per_team = any32(24),
                              .scratch_bytes_per_thread = any32(24),
                              .wanted_threads = any32(10),
                              .work_unit = static_cast<WorkUnit>(random() % 3),
                              .reduces_across_teams = any(1) != 0,
                              .costly_start = any(1) != 0,
                              .may_have_fewer_teams = any(1) != 0,
                              .has_long_iterations = any(1) != 0};
    const davit_kernel_info kernel{.max_group_size = any32(11), .resident_threads = any32(12)};
    const LaunchRequest request{{any32(31)}, {any32(31)}, any(64), any32(31), any32(31),
                                false,       any(1) != 0, any(64), any32(11)};
    const davit_device_info &device = i % 2 ? kGpu : kCpu;
    const auto [teams, threads] = size_of(traits, request, device, kernel);
    ASSERT_TRUE(teams >= 1 && teams <= device.max_groups && threads >= 1) << i;
    for (const uint32_t limit :
         {request.region_threads, traits.max_threads, kernel.max_group_size, device.max_group_size,
          request.threads[0] ? request.threads[0] : request.teams_thread_limit})
      ASSERT_TRUE(!limit || threads <= limit) << i;
    const uint32_t team_limit = request.teams[0] ? request.teams[0] : request.max_teams;
    ASSERT_TRUE(!team_limit || teams <= team_limit) << i;
    ASSERT_LE(teams * (traits.scratch_bytes_per_team +
                       uint64_t{threads} * traits.scratch_bytes_per_thread),
              uint64_t{1} << 30)
        << i;
  }
}

TEST(Geometry, AWorkspaceLimitsOnlyTheTeamsThatNobodyAskedFor) {
  const Workspace workspace{.bytes_per_team = 16 << 20};
  EXPECT_EQ(choose_geometry(kLoop, {}, kGpu, {.trip_count = 1 << 20}, workspace).groups[0], 16U);
  EXPECT_EQ(choose_geometry(kLoop, {}, kGpu, {.teams = {500}}, workspace).groups[0], 500U);
}

} // namespace
} // namespace davit
