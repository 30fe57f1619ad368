// A thread's OpenMP state, and the questions about its context that davit-link answers.
//
// The state lives on the thread's own stack. davit-link passes its address to the functions that
// need it, so after inlining it turns into registers, constants, or nothing.
#pragma once

#include "common/abi/openmp_abi.h"
#include "deviceRTL/primitives.h"

/// A function that user code or davit-link calls.
#define DAVIT_ENTRY extern "C" [[gnu::always_inline]]
#define DAVIT_INLINE [[gnu::always_inline]] inline

namespace davit {

/// Clang's source location argument.
struct Location;

/// The ICVs that each task inherits and may change for itself.
struct Controls {
  uint32_t threads; ///< nthreads-var; 0 for the whole team.
  uint32_t schedule_kind;
  int32_t schedule_chunk;
  int32_t default_device; ///< An offset from this device's number.
  uint32_t max_teams;     ///< 0 for the value given at launch, as is the next.
  uint32_t teams_thread_limit;
  uintptr_t allocator;
  bool dynamic;
  bool serial; ///< max-active-levels-var is 0.
  bool in_explicit_task;
  bool in_final_task;

  /// Member by member, so that davit-link sees plain loads which it can pass by value.
  DAVIT_INLINE void inherit(const Controls &from) {
    threads = from.threads;
    schedule_kind = from.schedule_kind;
    schedule_chunk = from.schedule_chunk;
    default_device = from.default_device;
    max_teams = from.max_teams;
    teams_thread_limit = from.teams_thread_limit;
    allocator = from.allocator;
    dynamic = from.dynamic;
    serial = from.serial;
    in_explicit_task = from.in_explicit_task;
    in_final_task = from.in_final_task;
  }
};

/// A thread's progress through a loop that is handed out piece by piece.
struct Dispatch {
  uint64_t next;   ///< Where the chunk numbered `ticket` starts.
  uint64_t end;    ///< One past the loop's last iteration.
  uint64_t chunk;  ///< For a guided schedule, the least.
  uint32_t ticket; ///< How many chunks this thread has taken or passed over.
  Schedule schedule;
};

struct Thread {
  Controls controls;
  Dispatch dispatch;
  uint32_t id;
  uint32_t team_size;
  uint32_t level;
  /// Only the outermost parallel region has several threads. These describe it at any depth.
  uint32_t outer_id;
  uint32_t outer_size;
  bool in_doacross;
  bool resume_task; ///< An untied task has asked to be run again.
};
static_assert(sizeof(Thread) <= kThreadStateBytes);

// davit-link replaces each call of these.
extern "C" {
[[gnu::const, gnu::returns_nonnull]] Thread *__davit_thread();
/// Whether this code runs in the outermost parallel region, beside the other threads of its group.
[[gnu::const]] bool __davit_in_team(const Thread *thread);
/// Whether every group has one thread.
[[gnu::const]] bool __davit_is_cpu_shape();
}

/// The barrier that davit-link recognises, and makes uniform where it might not be.
extern "C" [[gnu::noinline]] void __davit_barrier();

DAVIT_INLINE Thread &this_thread() { return *__davit_thread(); }
DAVIT_INLINE bool in_team() { return __davit_in_team(__davit_thread()); }

DAVIT_INLINE uint32_t group_size() { return __davit_is_cpu_shape() ? 1 : hardware::group_size(); }
DAVIT_INLINE uint32_t group_thread() { return __davit_is_cpu_shape() ? 0 : hardware::thread_id(); }

DAVIT_INLINE void team_barrier() {
  if (in_team())
    __davit_barrier();
}

template <class T> DAVIT_INLINE T min(T a, T b) { return a < b ? a : b; }
template <class T> DAVIT_INLINE T max(T a, T b) { return a < b ? b : a; }

} // namespace davit
