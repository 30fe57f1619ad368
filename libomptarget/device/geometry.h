// Chooses which variant of a kernel to launch, and on how many teams and threads.
#pragma once

#include "common/formats/image.h"
#include "libomptarget/device/workspace.h"

#include <davit/plugin.h>

#include <cstddef>
#include <cstdint>

namespace davit {

struct LaunchRequest {
  /// The num_teams and thread_limit clauses as Clang passes them; 0 if absent.
  uint32_t teams[3] = {};
  uint32_t threads[3] = {};
  uint64_t trip_count = 0; ///< Of the distributed loop; 0 if unknown.
  /// nteams-var and teams-thread-limit-var, or 0.
  uint32_t max_teams = 0;
  uint32_t teams_thread_limit = 0;
  bool gpu_shape_only = false;
  // From the kernel's LaunchFacts; 0 if unknown.
  bool is_trip_count_exact = false;
  uint64_t team_iterations = 0;
  uint32_t region_threads = 0;
};

struct Geometry {
  uint32_t groups[3] = {1, 1, 1};
  uint32_t group_size[3] = {1, 1, 1};
};

/// An index into `kernel.variants`.
size_t choose_variant(const Image::Kernel &kernel, const davit_device_info &device,
                      const LaunchRequest &request);

/// The most threads that a team of a single-pass variant may be given in place of the default; 0 if
/// the program named a number, or could tell.
uint32_t most_threads_to_try(const KernelTraits &traits, const davit_kernel_info &kernel,
                             const davit_device_info &device, const LaunchRequest &request);

Geometry choose_geometry(const KernelTraits &traits, const davit_kernel_info &kernel,
                         const davit_device_info &device, const LaunchRequest &request,
                         const Workspace &workspace = {});

} // namespace davit
