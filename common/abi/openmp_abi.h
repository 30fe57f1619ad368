// What davit-link's OpenMP passes and the device runtime agree on. The two are built together, and
// none of this reaches users' binaries.
#pragma once

#include <stdint.h>

namespace davit {

/// Room for the runtime's per-thread state, which the passes allocate on the stack.
inline constexpr uint32_t kThreadStateBytes = 128;

/// The largest team that the runtime's buffers allow for.
inline constexpr uint32_t kMaxTeamSize = 1024;

/// Clang's numbers for loop schedules, without the modifier bits.
enum class Schedule : int32_t {
  StaticChunked = 33,
  Static = 34,
  Dynamic = 35,
  Guided = 36,
  Runtime = 37,
  Auto = 38,
  StaticSimd = 45,
  FirstOrdered = 65,
  LastOrdered = 72,
  DistributeChunked = 91,
  Distribute = 92
};

constexpr Schedule schedule_of(int32_t with_modifiers) {
  return static_cast<Schedule>(with_modifiers & 0xffff);
}

/// The ways to divide a loop in which each worker's part is one arithmetic sequence.
enum class Sharing : uint32_t {
  BlockPerTeam,
  BlockPerThread,
  CyclicInTeam,
  CyclicInGrid,  ///< `distribute` and `for` as one loop.
  ThreadsAsTeams ///< `distribute` alone, over every thread of the grid.
};

} // namespace davit
