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
struct DeferredTask;
struct TaskGroup;
struct Dimension;

/// What each task inherits and may change for itself: mostly the ICVs.
struct Controls {
  uint32_t threads; ///< nthreads-var; 0 for the whole team.
  uint32_t schedule_kind;
  int32_t schedule_chunk;
  int32_t default_device; ///< An offset from this device's number.
  uint32_t max_teams;     ///< 0 for the value given at launch, as is the next.
  uint32_t teams_thread_limit;
  uintptr_t allocator;
  TaskGroup *task_group;
  uint32_t task; ///< Tells apart the tasks of one thread. The implicit one is 0.
  bool dynamic;
  bool serial; ///< max-active-levels-var is 0.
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
    task_group = from.task_group;
    task = from.task;
    dynamic = from.dynamic;
    serial = from.serial;
    in_final_task = from.in_final_task;
  }
};

/// A thread's progress through the loops of its region that are handed out piece by piece. The
/// team's counters run on from one such loop to the next, so none needs a barrier at its start.
struct Dispatch {
  uint64_t begin;
  uint64_t next;  ///< Where the chunk numbered `ticket` starts.
  uint64_t end;   ///< One past the loop's last iteration.
  uint64_t chunk; ///< For a guided schedule, the least.
  Schedule schedule;
  uint32_t ticket;
  uint32_t spare_ticket;   ///< Drawn in vain for an earlier loop, so it belongs to a later one.
  uint32_t ordered_before; ///< How many iterations the region's earlier ordered loops had.
  uint32_t ordered_turn;   ///< The current iteration's place in that count.
  bool has_spare_ticket;
  bool is_ordered;
  bool has_passed_turn;
};

struct Doacross {
  const Dimension *dimensions;
  uint32_t depth;
  uint32_t loops_before;
};

struct Thread {
  Controls controls;
  Dispatch dispatch;
  Doacross doacross;
  DeferredTask *incomplete_tasks;
  uint32_t tasks_made;
  uint32_t id;
  uint32_t team_size;
  uint32_t level;
  /// Only one level of parallel regions has several threads. These describe it at any depth.
  uint32_t outer_level;
  uint32_t outer_id;
  uint32_t outer_size;
  bool resume_task; ///< An untied task has asked to be run again.
};
static_assert(sizeof(Thread) <= kThreadStateBytes);

// davit-link replaces each call of these.
extern "C" {
[[gnu::const, gnu::returns_nonnull]] Thread *__davit_thread();
[[gnu::const]] Context __davit_context();
/// Whether every group has one thread.
[[gnu::const]] bool __davit_is_cpu_shape();
/// Whether a thread of this kernel may wait for another, other than at a barrier.
[[gnu::const]] bool __davit_may_wait();
/// Whether this kernel's threads stop and resume one by one, so that a warp's lanes are not in
/// step.
[[gnu::const]] bool __davit_is_scheduled();
/// Belongs in each loop that waits for a teammate: lets the others run.
void __davit_yield();
/// The same in a loop that waits for a lock which is taken in turns. Its holder can be a teammate
/// only in a kernel whose threads yield elsewhere too.
void __davit_yield_if_scheduled();
}

/// The hardware's barrier, which davit-link recognises. All threads of the group must come to it.
extern "C" [[gnu::noinline]] void __davit_barrier();

DAVIT_INLINE Thread &this_thread() { return *__davit_thread(); }
DAVIT_INLINE Context context() { return __davit_context(); }
DAVIT_INLINE bool in_team() { return context() == Context::Team; }

DAVIT_INLINE uint32_t group_size() { return __davit_is_cpu_shape() ? 1 : hardware::group_size(); }
DAVIT_INLINE uint32_t group_thread() { return __davit_is_cpu_shape() ? 0 : hardware::thread_id(); }

// Only an ompx_bare kernel has more than one dimension.
DAVIT_INLINE uint32_t group_volume() {
  return hardware::group_size(0) * hardware::group_size(1) * hardware::group_size(2);
}

DAVIT_INLINE uint32_t linear_thread() {
  using hardware::thread_id;
  return thread_id(0) +
         hardware::group_size(0) * (thread_id(1) + hardware::group_size(1) * thread_id(2));
}

/// In the modes that cannot use the hardware's barrier, davit-link puts another in its place.
DAVIT_INLINE void team_barrier() {
  if (in_team())
    __davit_barrier();
}

template <class T> DAVIT_INLINE T min(T a, T b) { return a < b ? a : b; }
template <class T> DAVIT_INLINE T max(T a, T b) { return a < b ? b : a; }

} // namespace davit
