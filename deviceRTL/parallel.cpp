// Starting a kernel, entering parallel regions, and the memory that davit-link gives to teams.
#include "deviceRTL/thread.h"

namespace davit {
namespace {

constexpr uint32_t kStaticSchedule = 1;
constexpr uintptr_t kDefaultAllocator = 1;

DAVIT_INLINE void join_team(Thread &thread, uint32_t id, uint32_t size) {
  thread.id = id;
  thread.team_size = size;
  thread.in_doacross = false;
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
DAVIT_ENTRY uint32_t __kmpc_get_hardware_num_blocks() { return hardware::group_count(); }
DAVIT_ENTRY uint32_t __kmpc_get_warp_size() { return hardware::warp_size(); }

DAVIT_ENTRY void __davit_start_thread(Thread *thread, bool bare) {
  thread->controls.inherit({.schedule_kind = kStaticSchedule, .allocator = kDefaultAllocator});
  thread->level = bare;
  thread->outer_id = bare ? group_thread() : 0;
  thread->outer_size = bare ? group_size() : 1;
  join_team(*thread, thread->outer_id, thread->outer_size);
}

/// How many threads a region gets. `requested` is negative without a num_threads clause.
DAVIT_ENTRY uint32_t __davit_team_size(int32_t condition, int32_t requested, int32_t strict) {
  const Thread &thread = this_thread();
  if (!condition || thread.controls.serial)
    return 1;
  const uint32_t available = thread.level == 0 ? group_size() : 1;
  const uint32_t wanted = requested > 0 ? requested : thread.controls.threads;
  if (strict && wanted > available)
    fail("a num_threads(strict:) clause asks for more threads than the team has");
  return wanted ? min(wanted, available) : available;
}

DAVIT_ENTRY bool __davit_takes_part(uint32_t size) { return group_thread() < size; }

DAVIT_ENTRY void __davit_enter_parallel(Thread *inner, uint32_t size) {
  const Thread &outer = this_thread();
  inner->controls.inherit(outer.controls);
  inner->controls.in_explicit_task = false;
  inner->controls.in_final_task = false;
  inner->level = in_team() ? 1 : outer.level + 1;
  inner->outer_id = in_team() ? group_thread() : outer.outer_id;
  inner->outer_size = in_team() ? size : outer.outer_size;
  join_team(*inner, in_team() ? group_thread() : 0, in_team() ? size : 1);
}

/// Stands for __davit_in_team in functions that could not be inlined, such as recursive ones.
DAVIT_ENTRY bool __davit_has_teammates(const Thread *thread) { return thread->team_size > 1; }

// Scratch holds one array for each variable, with an element for every team or thread. `offset`
// is the sum of the element sizes of the arrays before it.
DAVIT_ENTRY void *__davit_team_scratch(uint64_t offset, uint64_t size) {
  return launch_pointer<char>(LaunchValue::Scratch) + offset * hardware::group_count() +
         size * hardware::group_id();
}

DAVIT_ENTRY void *__davit_thread_scratch(uint64_t team_bytes, uint64_t offset, uint64_t size) {
  const uint64_t threads = group_size();
  return static_cast<char *>(__davit_team_scratch(team_bytes + offset * threads, size * threads)) +
         size * group_thread();
}

} // namespace davit
