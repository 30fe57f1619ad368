// Explicit tasks. Each runs at once, on the thread that makes it, which satisfies every dependence
// and leaves nothing to wait for. davit-link puts its record on that thread's stack. Only `detach`
// needs more: see deferred_tasks.cpp.
#include "deviceRTL/thread.h"

namespace davit {
namespace {

struct Task;
using TaskFunction = int32_t (*)(int32_t thread, Task *task);
using TaskCopier = void (*)(Task *to, Task *from, int32_t is_last);

/// How Clang's task record begins. The members from `lower` on exist only in a taskloop's.
struct Task {
  void *shared_variables;
  TaskFunction entry;
  int32_t part;
  uint64_t data[2];
  uint64_t lower;
  uint64_t upper;
};

constexpr int32_t kFinal = 2;
enum class Split : int32_t { Unspecified, Grainsize, TaskCount };

} // namespace

DAVIT_ENTRY void __davit_start_task(Task *task, void *shared_variables) {
  task->shared_variables = shared_variables;
  task->part = 0;
}

DAVIT_ENTRY void __davit_run_task(Task *task, int32_t flags, TaskFunction entry,
                                  TaskFunction destructor) {
  Thread &thread = this_thread();
  Controls outer;
  outer.inherit(thread.controls);
  thread.controls.task = ++thread.tasks_made;
  thread.controls.in_final_task |= (flags & kFinal) != 0;
  bool again = false;
  do {
    entry(0, task);
    again = thread.resume_task;
    thread.resume_task = false;
  } while (again);
  if (destructor)
    destructor(0, task);
  thread.controls.inherit(outer);
}

/// What is left of these calls is an untied task that queues its own next part, and returns.
DAVIT_ENTRY int32_t __kmpc_omp_task(Location *, int32_t, Task *) {
  this_thread().resume_task = true;
  return 0;
}

DAVIT_ENTRY void __davit_run_taskloop(Task *pattern, int32_t flags, TaskFunction entry,
                                      TaskFunction destructor, Task *task, uint64_t bytes,
                                      Split split, uint64_t amount, int32_t strict,
                                      TaskCopier copier) {
  // Clang does not skip an empty loop: its upper bound is negative, and the task tests for that.
  const bool is_empty = static_cast<int64_t>(pattern->upper) < 0;
  const uint64_t trips = is_empty ? 1 : pattern->upper - pattern->lower + 1;
  amount = min(max<uint64_t>(amount, 1), trips);
  const bool exact = split == Split::Grainsize && strict;
  const uint64_t tasks = split == Split::TaskCount   ? amount
                         : split == Split::Grainsize ? (exact ? trips + amount - 1 : trips) / amount
                                                     : 1;
  uint64_t next = pattern->lower;
  for (uint64_t i = 0; i < tasks; ++i) {
    __builtin_memcpy(task, pattern, bytes);
    if (copier)
      copier(task, pattern, i + 1 == tasks && !is_empty);
    task->lower = next;
    next += exact ? amount : trips / tasks + (i < trips % tasks);
    if (i + 1 < tasks)
      task->upper = next - 1;
    __davit_run_task(task, flags, entry, destructor);
  }
  if (destructor)
    destructor(0, pattern);
}

/// For Fortran, whose loop's first, last and step are the first of the shared variables. Runs all
/// tasks but one in `task`, whose copier expects those variables at `offset`, and leaves the rest
/// of the loop to the pattern.
DAVIT_ENTRY void __kmpc_split_taskloop(Task *pattern, TaskFunction entry, TaskCopier copier,
                                       Task *task, uint64_t offset, uint64_t bytes, Split split,
                                       uint64_t amount) {
  auto *loop = static_cast<int64_t *>(pattern->shared_variables);
  const int64_t step = loop[2];
  const uint64_t trips = max<int64_t>((loop[1] - loop[0] + step) / step, 1);
  amount = min(max<uint64_t>(amount, 1), trips);
  const uint64_t tasks = split == Split::TaskCount   ? amount
                         : split == Split::Grainsize ? trips / amount
                                                     : 1;
  for (uint64_t i = 0; i + 1 < tasks; ++i) {
    auto *room = reinterpret_cast<int64_t *>(reinterpret_cast<char *>(task) + offset);
    task->shared_variables = room;
    __builtin_memcpy(room, loop, bytes);
    if (copier)
      copier(task, task, false);
    loop[0] += static_cast<int64_t>(trips / tasks + (i < trips % tasks)) * step;
    room[1] = loop[0] - step;
    __davit_run_task(task, 0, entry, nullptr);
  }
}

DAVIT_ENTRY int32_t __kmpc_omp_taskwait(Location *, int32_t) { return 0; }
DAVIT_ENTRY int32_t __kmpc_omp_taskyield(Location *, int32_t, int32_t) { return 0; }
DAVIT_ENTRY void __kmpc_taskgroup(Location *, int32_t) {}
DAVIT_ENTRY void __kmpc_end_taskgroup(Location *, int32_t) {}
DAVIT_ENTRY void __kmpc_omp_wait_deps(Location *, int32_t, int32_t, void *, int32_t, void *) {}
DAVIT_ENTRY void __kmpc_omp_taskwait_deps_51(Location *, int32_t, int32_t, void *, int32_t, void *,
                                             int32_t) {}
DAVIT_ENTRY int32_t __kmpc_omp_reg_task_with_affinity(Location *, int32_t, Task *, int32_t,
                                                      void *) {
  return 0;
}

// The tasks of one reduction never overlap, so they all work on the variable itself.
DAVIT_ENTRY void *__kmpc_taskred_init(int32_t, int32_t, void *) { return nullptr; }
DAVIT_ENTRY void *__kmpc_taskred_modifier_init(Location *, int32_t, int32_t, int32_t, void *) {
  return nullptr;
}
DAVIT_ENTRY void __kmpc_task_reduction_modifier_fini(Location *, int32_t, int32_t) {}
DAVIT_ENTRY void *__kmpc_task_reduction_get_th_data(int32_t, void *, void *variable) {
  return variable;
}

DAVIT_ENTRY int omp_in_final() { return this_thread().controls.in_final_task; }
DAVIT_ENTRY int omp_in_explicit_task() { return this_thread().controls.task != 0; }
DAVIT_ENTRY int omp_get_max_task_priority() { return 0; }

} // namespace davit
