#include "libomptarget/device/geometry.h"

#include <algorithm>
#include <initializer_list>

namespace davit {
namespace {

constexpr uint32_t kDefaultThreads = 256;
/// Teams are made smaller until a compute unit holds this many.
constexpr uint32_t kTeamsPerUnit = 6;
/// A CPU runs a team's threads one after another, so there they only cost time.
constexpr uint32_t kDefaultThreadsOnCpu = 32;
/// How many teams a CPU core gets, so that one which is slowed down does not hold up the rest.
constexpr uint32_t kTeamsPerCore = 8;
/// When each team ends in a reduction, the device is filled this many times over, to even out the
/// ends, provided that each thread still has kLongRun iterations to spread that cost over.
constexpr uint32_t kWaves = 4;
constexpr uint32_t kLongRun = 8;
/// The iterations over which a thread spreads a costly start. More lose the locality of neighbours.
constexpr uint32_t kShortRun = 4;

/// Clang passes -1 as well as 0 for a clause that is absent.
uint32_t clause(uint32_t value) { return value > INT32_MAX ? 0 : value; }

uint64_t divide_up(uint64_t a, uint64_t b) { return a / b + (a % b != 0); }

/// `value` under each of the limits that is not 0, and at least 1.
uint32_t limited(uint64_t value, std::initializer_list<uint64_t> limits) {
  for (const uint64_t limit : limits)
    if (limit)
      value = std::min(value, limit);
  return std::clamp<uint64_t>(value, 1, INT32_MAX);
}

bool is_cpu(const davit_device_info &device) { return device.flags & DAVIT_DEVICE_CPU; }

/// Smaller teams than this cannot fill a compute unit, which holds only so many.
uint32_t fewest_threads(const davit_device_info &device) { return std::max(device.warp_size, 64U); }

uint32_t threads_named(const LaunchRequest &request) {
  return clause(request.threads[0]) ? request.threads[0] : request.teams_thread_limit;
}

/// How many things of `bytes` each may have memory, or 0 for any number. What the program asked for
/// may take far more than a default.
uint64_t room_for(uint64_t bytes, bool is_asked_for, const davit_device_info &device) {
  const uint64_t room =
      std::max(workspace_budget(device), is_asked_for ? device.memory_bytes / 2 : 0);
  return bytes ? std::max<uint64_t>(room / bytes, 1) : 0;
}

uint32_t resident_threads(const davit_kernel_info &kernel, const davit_device_info &device) {
  return kernel.resident_threads ? kernel.resident_threads : device.threads_per_unit;
}

uint32_t default_threads(const KernelTraits &traits, const davit_kernel_info &kernel,
                         const davit_device_info &device, const LaunchRequest &request) {
  uint32_t threads = is_cpu(device) ? kDefaultThreadsOnCpu : kDefaultThreads;
  if (traits.work_unit < WorkUnit::Thread || traits.reduces_across_teams)
    return threads;
  // A team holds its place until its slowest thread ends, which matters where few teams fit.
  const uint64_t resident = resident_threads(kernel, device);
  while (threads > fewest_threads(device) &&
         ((resident && resident < uint64_t{threads} * kTeamsPerUnit) ||
          (request.trip_count && request.trip_count < uint64_t{threads} * device.compute_units)))
    threads /= 2;
  return threads;
}

/// For a loop that one team shares, or 0. Where there are teams enough to fill the device, each
/// thread gets a few iterations to spread its start and its barriers over.
uint64_t useful_threads(const davit_device_info &device, const LaunchRequest &request) {
  if (!request.team_iterations)
    return 0;
  const uint64_t warp = std::max(device.warp_size, 1U);
  const uint64_t teams = limited(request.trip_count, {clause(request.teams[0]), request.max_teams});
  const uint64_t to_fill =
      divide_up(uint64_t{device.compute_units} * device.threads_per_unit, teams);
  const uint64_t threads =
      std::min(request.team_iterations, std::max({divide_up(request.team_iterations, kShortRun),
                                                  to_fill, uint64_t{fewest_threads(device)}}));
  return divide_up(std::min<uint64_t>(threads, INT32_MAX), warp) * warp;
}

/// Where threads play teams, a limit on teams counts threads, unless it changes nothing.
bool counts_threads_as_teams(const KernelTraits &traits, const LaunchRequest &request) {
  const uint32_t limit = request.teams[0] ? request.teams[0] : request.max_teams;
  return traits.work_unit == WorkUnit::ThreadAsTeam && limit &&
         !(request.is_trip_count_exact && request.trip_count <= clause(limit));
}

uint32_t choose_threads(const KernelTraits &traits, const davit_kernel_info &kernel,
                        const davit_device_info &device, const LaunchRequest &request,
                        const Workspace &workspace) {
  // Where threads play teams, a limit on threads is met anyway.
  uint32_t threads = traits.work_unit == WorkUnit::ThreadAsTeam ? 0 : threads_named(request);
  if (!threads)
    threads = std::max({default_threads(traits, kernel, device, request), traits.wanted_threads,
                        request.region_threads});
  if (!traits.wanted_threads && !request.region_threads)
    threads = limited(threads, {useful_threads(device, request)});
  const uint64_t bytes = traits.scratch_bytes_per_thread + workspace.bytes_per_thread;
  const bool is_asked_for =
      threads_named(request) || traits.wanted_threads || request.region_threads;
  return limited(threads, {request.region_threads, traits.max_threads, kernel.max_group_size,
                           device.max_group_size, room_for(bytes, is_asked_for, device)});
}

uint64_t default_teams(const KernelTraits &traits, const davit_kernel_info &kernel,
                       const davit_device_info &device, uint64_t trips, uint32_t threads) {
  const uint64_t units = std::max(device.compute_units, 1U);
  if (traits.work_unit == WorkUnit::None)
    return units;
  const uint64_t useful = traits.work_unit >= WorkUnit::Thread ? divide_up(trips, threads) : trips;
  // A grid-stride loop would take a CPU through memory once for every thread of the grid.
  const bool strides = traits.shape == KernelShape::Gpu && traits.work_unit >= WorkUnit::Thread;
  if (is_cpu(device))
    return limited(strides && trips ? useful : units * kTeamsPerCore, {useful});

  const uint64_t resident =
      units *
      std::max(resident_threads(kernel, device) / std::max(threads, fewest_threads(device)), 1U);
  if (!trips)
    return resident * kWaves;
  if (!traits.reduces_across_teams)
    return traits.costly_start ? std::max(useful / kShortRun, std::min(useful, resident)) : useful;
  // Work that varies along a row would always fall to the same teams if their number divided it.
  if (traits.has_long_iterations)
    return std::min(useful, (resident * kWaves - 1) | 1);
  const uint64_t waves = std::clamp<uint64_t>(useful / kLongRun / resident, 1, kWaves);
  return std::min(useful, resident * waves);
}

} // namespace

size_t choose_variant(const Image::Kernel &kernel, const davit_device_info &device,
                      const LaunchRequest &request) {
  const bool asks_for_threads = threads_named(request) > 1 || clause(request.threads[1]) > 1 ||
                                clause(request.threads[2]) > 1;
  const auto suits = [&](const Image::Variant &variant) {
    return variant.traits.shape == KernelShape::Cpu &&
           !(asks_for_threads && variant.traits.threads_visible);
  };
  auto found = kernel.variants.end();
  // The CPU variant has generic pointers.
  if (is_cpu(device) && !request.gpu_shape_only &&
      !(device.flags & DAVIT_DEVICE_NO_GENERIC_POINTERS))
    found = std::ranges::find_if(kernel.variants, suits);
  if (found == kernel.variants.end())
    found = std::ranges::find(kernel.variants, KernelShape::Gpu,
                              [](const Image::Variant &variant) { return variant.traits.shape; });
  return found == kernel.variants.end() ? 0 : found - kernel.variants.begin();
}

uint32_t most_threads_to_try(const KernelTraits &traits, const davit_kernel_info &kernel,
                             const davit_device_info &device, const LaunchRequest &request) {
  const bool is_named = threads_named(request) || traits.wanted_threads || request.region_threads ||
                        request.teams[0] || request.max_teams;
  // Threads that share a team's variables could tell who their teammates are.
  const bool could_tell = traits.work_unit < WorkUnit::Thread || traits.threads_visible ||
                          !traits.may_have_fewer_teams || kernel.group_memory_bytes;
  return is_named || could_tell || is_cpu(device)
             ? 0
             : limited(device.max_group_size, {traits.max_threads, kernel.max_group_size});
}

Geometry choose_geometry(const KernelTraits &traits, const davit_kernel_info &kernel,
                         const davit_device_info &device, const LaunchRequest &request,
                         const Workspace &workspace) {
  Geometry geometry;
  if (traits.bare) {
    // Such a kernel computes with these numbers, so one that is too large must fail to launch.
    for (size_t i = 0; i < 3; ++i) {
      geometry.groups[i] = std::max(clause(request.teams[i]), 1U);
      geometry.group_size[i] = std::max(clause(request.threads[i]), 1U);
    }
    return geometry;
  }

  uint32_t threads = choose_threads(traits, kernel, device, request, workspace);
  uint64_t asked = request.teams[0] > INT32_MAX ? 1 : request.teams[0]; // -1: no teams construct.
  uint64_t most = request.max_teams;
  if (counts_threads_as_teams(traits, request)) {
    most = asked ? asked : most;
    threads = traits.may_have_fewer_teams
                  ? limited(most / std::max(device.compute_units, 1U), {threads})
                  : 1;
    most /= threads;
  } else if (traits.work_unit == WorkUnit::ThreadAsTeam) {
    asked = most = 0;
  }
  if (asked && traits.may_have_fewer_teams) {
    most = traits.work_unit == WorkUnit::ThreadAsTeam ? most : asked;
    asked = 0;
  }
  const uint64_t scratch =
      traits.scratch_bytes_per_team + uint64_t{traits.scratch_bytes_per_thread} * threads;
  uint64_t teams = traits.work_unit == WorkUnit::None && !asked ? most : asked;
  if (!teams)
    teams = limited(default_teams(traits, kernel, device, request.trip_count, threads),
                    {most, room_for(scratch + workspace.team_block(threads), false, device)});
  // Batches of teams take turns with the workspace, but each team keeps its scratch memory.
  geometry.groups[0] = limited(teams, {device.max_groups, room_for(scratch, true, device)});
  geometry.group_size[0] = threads;
  return geometry;
}

} // namespace davit
