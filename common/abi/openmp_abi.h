// What davit-link's OpenMP passes and the device runtime agree on. The two are built together, and
// little of this reaches users' binaries.
#pragma once

#include <stdint.h>

namespace davit {

/// Room for the runtime's per-thread state, which the passes allocate on the stack.
inline constexpr uint32_t kThreadStateBytes = 192;

/// A thread's block of the workspace starts with the record of its stack.
inline constexpr uint32_t kStackRecordBytes = 32;
/// Of everything on that stack, and of each frame of a resumable function.
inline constexpr uint32_t kStackAlignment = 16;

/// What each team has in Scratch for a reduction in place.
inline constexpr uint32_t kOfferBytes = 16;

/// Who runs a piece of code. davit-link makes a copy of a function for each that matters to it.
enum class Context : uint32_t {
  Leader, ///< A team's first thread, outside all active regions. The others wait for a region.
  Team,   ///< The threads of the one active region.
  Alone   ///< A thread that can get no help: in a nested region, or where a team is one thread.
};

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
  Distribute = 92,
  // davit-fc's, which are in users' object files. All threads of a team make these calls.
  OverGrid = 200, ///< `distribute parallel do` as one loop, shared in any way.
  TeamPart = 201  ///< Only its `distribute`, in chunks or, if their size is 0, in blocks.
};

constexpr Schedule schedule_of(int32_t with_modifiers) {
  return static_cast<Schedule>(with_modifiers & 0xffff);
}

/// The ordered schedules are numbered like the others.
constexpr Schedule without_order(Schedule ordered) {
  return static_cast<Schedule>(static_cast<int32_t>(ordered) -
                               static_cast<int32_t>(Schedule::FirstOrdered) +
                               static_cast<int32_t>(Schedule::StaticChunked));
}

/// The ways to divide a loop in which each worker's part is one arithmetic sequence.
enum class Sharing : uint32_t {
  BlockPerTeam,
  BlockPerThread,
  CyclicInTeam,
  CyclicInGrid, ///< `distribute` and `for` as one loop.
  /// `distribute` alone, over every thread of the grid.
  CyclicOverThreadsAsTeams,
  BlockPerThreadAsTeam
};

constexpr bool is_by_blocks(Sharing sharing) {
  return sharing <= Sharing::BlockPerThread || sharing == Sharing::BlockPerThreadAsTeam;
}

} // namespace davit
