// The names by which the stages, and the device runtime, leave word for each other in the IR.
#pragma once

#include <llvm/ADT/StringRef.h>

namespace davit {

/// The address spaces that mean the same on all three architectures, until SPIR-V is legalised.
inline constexpr unsigned kFlatSpace = 0;
inline constexpr unsigned kGlobalSpace = 1;
inline constexpr unsigned kGroupSpace = 3;

// Markers: undefined functions whose calls a stage replaces. deviceRTL/ says what they mean.

inline constexpr llvm::StringRef kLaunchValueFunction = "__davit_launch_value";
inline constexpr llvm::StringRef kCurrentThread = "__davit_thread";
/// In the function that calls this, and in those that it calls, the argument is the current thread.
inline constexpr llvm::StringRef kAdoptThread = "__davit_adopt_thread";
inline constexpr llvm::StringRef kCurrentContext = "__davit_context";
inline constexpr llvm::StringRef kIsCpuShape = "__davit_is_cpu_shape";
inline constexpr llvm::StringRef kMayWait = "__davit_may_wait";
inline constexpr llvm::StringRef kIsScheduled = "__davit_is_scheduled";
inline constexpr llvm::StringRef kHasWorkspace = "__davit_has_workspace";
inline constexpr llvm::StringRef kIsSinglePass = "__davit_single_pass";
/// These two stay until a SPIR-V module is built for the features of some devices.
inline constexpr llvm::StringRef kHasSubGroups = "__davit_has_sub_groups";
inline constexpr llvm::StringRef kAsksForWarps = "__davit_asks_for_warps";
inline constexpr llvm::StringRef kRegionSize = "__davit_region_size";
inline constexpr llvm::StringRef kYield = "__davit_yield";
inline constexpr llvm::StringRef kYieldIfScheduled = "__davit_yield_if_scheduled";
inline constexpr llvm::StringRef kStopThread = "__davit_stop_thread";
/// Tells the sanitizer whether the thread runs before or after all teams.
inline constexpr llvm::StringRef kRunsAlone = "__davit_sanitizer_alone";
/// Tells it what an allocator has made of some of the heap.
inline constexpr llvm::StringRef kNoteHeap = "__davit_sanitizer_note_heap";

/// The markers that only ask a question.
inline constexpr llvm::StringRef kQuestions[] = {
    kLaunchValueFunction, kCurrentContext, kIsCpuShape, kMayWait,     kIsScheduled,
    kHasWorkspace,        kIsSinglePass,   kRegionSize, kHasSubGroups};

// Functions of the device runtime.

/// The hardware's barrier. It stays a call until teams are formed, and on SPIR-V until the end.
inline constexpr llvm::StringRef kBarrier = "__davit_barrier";
/// davit::fail(const char *).
inline constexpr llvm::StringRef kFailFunction = "_ZN5davit4failEPKc";

/// Those that stages call after unused functions have first been discarded.
inline constexpr llvm::StringRef kCalledLate[] = {kBarrier,
                                                  "__davit_await_region",
                                                  "__davit_dismiss_workers",
                                                  "__davit_end_round",
                                                  "__davit_fork",
                                                  "__davit_group_thread",
                                                  "__davit_pop_arrays",
                                                  "__davit_pop_frame",
                                                  "__davit_push_array",
                                                  "__davit_push_frame",
                                                  "__davit_software_barrier",
                                                  "__davit_stack_top",
                                                  "__davit_start_cooperating",
                                                  "__davit_start_stack",
                                                  "__davit_takes_part",
                                                  "__davit_team_block_end",
                                                  "__davit_thread_block"};

/// Clang's code calls it for a local static that has a destructor.
inline constexpr llvm::StringRef kAtExit = "__cxa_atexit";

// Attributes of functions.

/// Of an undefined function: what to tell a user whose program needs it.
inline constexpr llvm::StringRef kRemedy = "davit-remedy";
/// The file and line of its source.
inline constexpr llvm::StringRef kPlace = "davit-place";
/// It comes from the device runtime, and not from the program.
inline constexpr llvm::StringRef kRuntimeFunction = "davit-runtime";
/// It comes from the C library, whose loops never wait for another thread.
inline constexpr llvm::StringRef kNeverWaits = "davit-never-waits";
/// It is a parallel region, whose first parameter is the number of its threads. The value is the
/// constant of its num_threads clause, or one of the three that follow.
inline constexpr llvm::StringRef kRegion = "davit-region";
inline constexpr llvm::StringRef kDefaultSize = "default";
inline constexpr llvm::StringRef kComputedSize = "computed";
inline constexpr llvm::StringRef kHelperRegion = "helper"; ///< Uses whatever threads there are.
/// It is the copy of a region that runs on the team, so that a call of it is a fork. The value is
/// kWholeGroup if every thread of the group takes part.
inline constexpr llvm::StringRef kTeamRegion = "davit-team-region";
inline constexpr llvm::StringRef kWholeGroup = "whole";
/// Only a team's leader runs it.
inline constexpr llvm::StringRef kLeaderOnly = "davit-leader-only";
/// Of a call: it is all that a thread of a kernel does, and must let its teammates run at yields.
inline constexpr llvm::StringRef kScheduledCall = "davit-scheduled";

// Attributes of variables, and module flags.

/// All shapes of the program must use the same copy.
inline constexpr llvm::StringRef kOneCopy = "davit-one-copy";
/// The host can name it.
inline constexpr llvm::StringRef kHostVisible = "davit-host-visible";
/// The program has `declare target indirect` functions.
inline constexpr llvm::StringRef kHostFunctionPointers = "davit-host-function-pointers";
/// All of the program's arithmetic is under -ffast-math, which on a host flushes subnormal numbers.
inline constexpr llvm::StringRef kAllFastMath = "davit-all-fast-math";

// Metadata of instructions.

/// An atomic operation of the runtime by which no thread waits for a teammate.
inline constexpr llvm::StringRef kNoPoll = "davit.no_poll";
/// A variable that the program has given to omp_pteam_mem_alloc.
inline constexpr llvm::StringRef kWantsGroupMemory = "davit.wants_group_memory";
/// Of a loop: it is a `simd` loop whose sums may be reordered.
inline constexpr llvm::StringRef kSimdLoop = "davit.loop.simd";

} // namespace davit
