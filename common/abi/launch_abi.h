// What the runtime hands to a kernel that davit-link built. Host and device code both include
// this, so it needs no library. The numbers are stored in users' binaries: add, never change.
#pragma once

#include <stdint.h>

namespace davit {

/// The source of one kernel parameter. All but GroupMemory are passed as 64-bit integers.
/// A kernel has only the parameters that it uses.
enum class LaunchValue : uint32_t {
  Argument = 0,    ///< One of the region's captures.
  DataSegment = 1, ///< The address of the image's variables on this device.
  Counters = 2,    ///< kCounterBytes for this launch alone: zero at its start, and left zero.
  Scratch = 3,     ///< Uninitialised memory for this launch alone, sized by the geometry.
  Output = 4,      ///< kOutputBytes for printf and traps, whose header starts as zero.
  Heap = 5,        ///< The device's malloc arena, all zero before its first use.
  HeapBytes = 6,
  DeviceNumber = 7,
  DeviceCount = 8,
  IndirectCalls = 9, ///< The address of an IndirectCall array that ends with a zero `host`.
  GroupMemory = 10,  ///< SPIR-V only: the pointer to dynamic team-shared memory.
  GroupMemoryBytes = 11,
  ArgumentBlock = 12,    ///< The address of all captures, for a kernel with too many to pass.
  MaxTeams = 13,         ///< nteams-var, or 0.
  TeamsThreadLimit = 14, ///< teams-thread-limit-var, or 0.
  /// A kernel with a workspace may be launched in batches of teams. These are the number of the
  /// batch's first team, and the count of all.
  FirstTeam = 15,
  TeamCount = 16,
  Workspace = 17, ///< Uninitialised memory for the teams of one batch: see workspace.h.
  WorkspaceTeamBytes = 18,
  WorkspaceThreadBytes = 19,
  StackBytes = 20,       ///< How many of a thread's bytes are its stack.
  LeaderStackBytes = 21, ///< How many more the stack of a team's first thread has.
  TargetVariables = 22,  ///< Uninitialised memory that all teams of the launch share.
  OutputOverflow = 23,   ///< An OverflowRing for what does not fit in Output, or 0.
  Computed = 24,         ///< A step of the formula in the kernel's LaunchFacts.
  ClockHertz = 25,       ///< SPIR-V only: the rate of the clock that kClockKernel reads.
  Sanitizer = 26         ///< A sanitizer::Launch.
};

/// Of Scratch, of TargetVariables and of each block in Workspace.
inline constexpr uint64_t kWorkspaceAlignment = 64;
inline constexpr uint64_t kCounterBytes = 256;
inline constexpr uint64_t kOutputBytes = uint64_t{16} << 20;

/// Translates the host address of a `declare target indirect` function.
struct IndirectCall {
  uint64_t host;
  uint64_t device;
};

} // namespace davit
