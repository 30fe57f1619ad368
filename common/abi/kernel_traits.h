// What davit-link learned about a kernel, for the runtime to choose its launch geometry from.
// Stored in users' binaries: see image_codec.cpp before changing anything here.
#pragma once

#include <cstdint>

namespace davit {

enum class KernelShape : uint32_t {
  Gpu, ///< Teams of many threads. Runs on any device.
  Cpu  ///< Teams of one thread, each with a contiguous share of the work.
};

/// What one iteration of the kernel's `distribute` loop keeps busy.
enum class WorkUnit : uint32_t {
  None, ///< There is no such loop.
  Team,
  Thread,
  /// A thread that plays a whole team, in a kernel that has no parallel region and cannot tell.
  ThreadAsTeam
};

struct KernelTraits {
  KernelShape shape = KernelShape::Gpu;
  /// The most threads that the code was compiled for; 0 for no limit.
  uint32_t max_threads = 0;
  /// Together these size LaunchValue::Scratch. Only images of format 1 use the second.
  uint32_t scratch_bytes_per_team = 0;
  uint32_t scratch_bytes_per_thread = 0;
  /// The largest constant num_threads clause inside the region, or 0.
  uint32_t wanted_threads = 0;
  WorkUnit work_unit = WorkUnit::None;
  /// The program could tell how many threads a team has.
  bool threads_visible = false;
  /// Every team pays for combining its result with the others'.
  bool reduces_across_teams = false;
  /// A thread's first iteration costs more than its next ones, as in a collapsed loop.
  bool costly_start = false;
  /// An ompx_bare kernel, whose clauses are its geometry.
  bool bare = false;
  /// The program could not tell if there were fewer teams than it asked for. Since format 2, as is
  /// the next.
  bool may_have_fewer_teams = false;
  /// An iteration has loops of its own, so some may take far longer than others.
  bool has_long_iterations = false;

  bool operator==(const KernelTraits &) const = default;

  /// Shows every member to the image reader or writer, in stored order.
  template <class Self, class Archive> static void members(Self &self, Archive &archive) {
    archive(self.shape, self.max_threads, self.scratch_bytes_per_team,
            self.scratch_bytes_per_thread, self.wanted_threads, self.work_unit,
            self.threads_visible, self.reduces_across_teams, self.costly_start, self.bare);
    if (archive.version >= 2)
      archive(self.may_have_fewer_teams, self.has_long_iterations);
  }
};

} // namespace davit
