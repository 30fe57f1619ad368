// Starting a kernel, and entering parallel regions.
#include "deviceRTL/thread.h"

namespace davit {
namespace {

constexpr uint32_t kStaticSchedule = 1;
constexpr uintptr_t kDefaultAllocator = 1;

/// Starts the implicit task of a thread whose controls are set.
DAVIT_INLINE void join_team(Thread &thread, uint32_t id, uint32_t size) {
  thread.id = id;
  thread.team_size = size;
  thread.controls.task = 0;
  thread.controls.task_group = nullptr;
  thread.controls.in_final_task = false;
  thread.dispatch.ticket = 0;
  thread.dispatch.has_spare_ticket = false;
  thread.dispatch.ordered_before = 0;
  thread.doacross.loops_before = 0;
  thread.incomplete_tasks = nullptr;
  thread.tasks_made = 0;
  thread.resume_task = false;
}

} // namespace

// davit-link decides which threads run which code, so Clang's own protocol has nothing to do.
DAVIT_ENTRY int32_t __kmpc_target_init(void *, void *) { return -1; }
DAVIT_ENTRY void __kmpc_target_deinit() {}
DAVIT_ENTRY int32_t __kmpc_global_thread_num(Location *) { return 0; }
DAVIT_ENTRY void __kmpc_push_proc_bind(Location *, int32_t, int32_t) {}
DAVIT_ENTRY void __kmpc_push_num_teams(Location *, int32_t, int32_t, int32_t) {}
DAVIT_ENTRY void __kmpc_set_thread_limit(Location *, int32_t, int32_t) {}

DAVIT_ENTRY uint32_t __davit_group_thread() { return group_thread(); }
DAVIT_ENTRY uint32_t __davit_group_size() { return group_size(); }
DAVIT_ENTRY uint32_t __kmpc_get_hardware_thread_id_in_block() { return group_thread(); }
DAVIT_ENTRY uint32_t __kmpc_get_hardware_num_threads_in_block() { return group_size(); }
DAVIT_ENTRY uint32_t __kmpc_get_hardware_num_blocks() { return team_count(); }
DAVIT_ENTRY uint32_t __kmpc_get_warp_size() {
  return __davit_has_sub_groups() ? hardware::warp_size() : 1;
}

/// Only in an ompx_bare kernel is the whole team there from the start.
DAVIT_ENTRY void __davit_start_thread(Thread *thread) {
  thread->controls.inherit({.schedule_kind = kStaticSchedule, .allocator = kDefaultAllocator});
  thread->level = thread->outer_level = in_team();
  thread->outer_id = in_team() ? group_thread() : 0;
  thread->outer_size = in_team() ? group_size() : 1;
  join_team(*thread, thread->outer_id, thread->outer_size);
}

/// Gives `size`. davit-link learns from it what the region asked for; 0 is any number.
extern "C" [[gnu::const]] uint32_t __davit_region_size(uint32_t size, uint32_t wanted);

/// How many threads a region gets. `requested` is negative without a num_threads clause.
DAVIT_ENTRY uint32_t __davit_team_size(int32_t condition, int32_t requested, int32_t strict) {
  const Thread &thread = this_thread();
  const uint32_t named = requested > 0 ? requested : thread.controls.threads;
  const uint32_t wanted = !condition || thread.controls.serial ? 1 : named;
  const uint32_t available = context() == Context::Leader ? group_size() : 1;
  if (strict && wanted > available)
    fail("a num_threads(strict:) clause asks for more threads than the team has");
  return context() == Context::Leader
             ? __davit_region_size(wanted ? min(wanted, available) : available, wanted)
             : 1;
}

DAVIT_ENTRY bool __davit_is_leader_context() { return context() == Context::Leader; }
DAVIT_ENTRY bool __davit_takes_part(uint32_t size) { return group_thread() < size; }

DAVIT_ENTRY void __davit_enter_parallel(Thread *inner, const Thread &outer, uint32_t size) {
  inner->controls.inherit(outer.controls);
  inner->level = outer.level + 1;
  inner->outer_level = in_team() ? inner->level : outer.outer_level;
  inner->outer_id = in_team() ? group_thread() : outer.outer_id;
  inner->outer_size = in_team() ? size : outer.outer_size;
  join_team(*inner, in_team() ? group_thread() : 0, in_team() ? size : 1);
}

} // namespace davit
