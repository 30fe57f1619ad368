// The one description of what Clang emits for OpenMP on a GPU: the runtime's entry points that the
// stages look for, the roles of their arguments, their effects, and the functions that go with
// them.
#pragma once

#include "common/llvm/differences.h"
#include "tools/link/ir/calls.h"

namespace davit {

enum class Entry : uint8_t {
  None, ///< No entry point, or one that needs no special treatment.
  TargetInit,
  TargetDeinit,
  Parallel,
  Barrier,
  HardwareThread,
  HardwareThreadCount,
  CriticalTurns, ///< Starts the loop that gives each thread a turn at a critical section.
  ForStaticInit,
  DistributeStaticInit,
  DispatchInit,
  DispatchNext,
  LoopEnd,
  DoacrossInit,
  ReduceTeam,
  ReduceTeams,
  TeamsBuffer,
  AllocateTask,
  SubmitTask,
  SubmitDependentTask,
  Taskloop,
  StrictTaskloop,
  UndeferredTask, ///< Stands before and after a direct call of the task's function.
  Detach,
  AwaitChildren,
  AwaitDependences,
  StartTaskGroup,
  EndTaskGroup,
  ThreadPrivate,
  Globalise,
  EndGlobalised,
  Premature ///< Only LLVM's own optimiser for OpenMP makes it.
};

namespace effect {
/// The call changes nothing that the program can see, but through its arguments and result.
inline constexpr unsigned kBookkeeping = 1 << 0;
inline constexpr unsigned kSeesThreads = 1 << 1;
inline constexpr unsigned kSeesThreadLimit = 1 << 2;
inline constexpr unsigned kSeesTeams = 1 << 3;
inline constexpr unsigned kAsksForThreads = 1 << 4;
inline constexpr unsigned kChangesTeamSize = 1 << 5;
/// A loop around the call may be waiting for another thread.
inline constexpr unsigned kPolls = 1 << 6;
inline constexpr unsigned kNeedsLanesInStep = 1 << 7;
} // namespace effect

Entry entry_of(const llvm::Function &function);
/// Of the function that the value calls, if it is a call.
Entry entry_called(const llvm::Value *value);
unsigned effects_of(const llvm::Function &function);

std::vector<llvm::CallInst *> calls_to(llvm::Module &module, Entry entry);
std::vector<llvm::CallInst *> calls_in(llvm::Function &caller, llvm::ArrayRef<Entry> entries);

// The positions of arguments.

struct ParallelArgument {
  enum : uint8_t { kIf = 2, kThreads, kBind, kBody, kWrapper, kCaptures, kCount, kStrict };
  /// The body's first parameters point to thread numbers, and the captures follow.
  static constexpr unsigned kFirstCaptureParameter = 2;
};
struct StaticInitArgument {
  enum : uint8_t { kKind = 2, kIsLast, kLower, kUpper, kStride, kIncrement, kChunk };
};
struct DispatchInitArgument {
  enum : uint8_t { kKind = 2 };
};
struct DispatchNextArgument {
  enum : uint8_t { kIsLast = 2, kLower, kUpper, kStride };
};
struct TaskArgument {
  enum : uint8_t { kFlags = 2, kTaskBytes, kSharedBytes, kEntry }; ///< Of AllocateTask.
  enum : uint8_t { kDependenceCount = 3, kDependences };           ///< Of SubmitDependentTask.
  enum : uint8_t { kAwaitedCount = 2, kAwaited };                  ///< Of AwaitDependences.
  enum : uint8_t { kSplit = 8, kAmount, kStrict };                 ///< Of the taskloops.
};

llvm::Function *function_argument(const llvm::CallInst &call, unsigned index);
uint64_t constant_argument(const llvm::CallInst &call, unsigned index);

/// The parts of a call of ReduceTeam or ReduceTeams.
struct ReductionCall {
  explicit ReductionCall(llvm::CallInst &call);

  /// An array of the private copies' addresses. The lengths of run-time size come after them.
  llvm::Value *list;
  /// `void (into_list, from_list)`.
  llvm::Function *combiner = nullptr;
  /// The type of each copy; of one element, where the length is known only at run time.
  llvm::SmallVector<llvm::Type *> types;
  /// What the function stores in the list.
  llvm::SmallVector<llvm::Value *> slots;
  /// Leads first to where the copies are added to the original variables, if the call gives 1.
  llvm::CondBrInst *branch = nullptr;
};

/// The call by which a kernel starts its `teams` region, if it has one.
llvm::CallInst *teams_call_of(llvm::Function &kernel);
/// With -g, Clang splits each outlined function in two. This tells the inner half.
bool is_debug_half(const llvm::Function &function);
/// The group variable of Clang's helpers for reductions, which Davit does not call.
bool is_reduction_buffer(const llvm::GlobalVariable &variable);
/// The one function that Clang stores in a task's record.
bool is_task_destructor(const llvm::Function &function);

} // namespace davit
