#include "libomptarget/launch/target_tasks.h"

#include "common/abi/task_marks.h"
#include "libomptarget/lifecycle/lifecycle.h"
#include "libomptarget/process/libomp.h"
#include "libomptarget/process/loader_frames.h"
#include "libomptarget/process/ompt_tool.h"
#include "libomptarget/process/task_calls.h"
#include "libomptarget/sanitizer/sanitizer.h"
#include "libomptarget/support/process_threads.h"

#include <cstdlib>

#if __has_feature(thread_sanitizer)
#include <sanitizer/tsan_interface.h>
#endif

extern "C" int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *library);

namespace davit::target_tasks {
namespace {

enum class Phase : uint8_t { Unused, Deferring, Closed, ForkedChild };
constinit std::atomic<Phase> phase = Phase::Unused;
constinit std::atomic<Scheduler::DeviceCall> device_call = nullptr;
constinit std::atomic<bool> exit_has_waited_in_vain = false;
/// Then a task without davit-cc's mark may have an `in_reduction` clause. libomp keeps the copies
/// for that by the threads of the team, so no other thread may run it.
constinit std::atomic<bool> may_reduce_in_tasks = false;

enum class ThreadPhase : uint8_t { Unused, Deferring, Ending };
constinit thread_local ThreadPhase thread_phase = ThreadPhase::Unused;
/// Since its last wait. It may then have more to do in a wait than to watch a device.
constinit thread_local bool has_made_host_tasks = false;
constinit thread_local bool has_deferred_in_explicit_task = false;

/// Kept behind the compiler's task, at the offset in `part`.
struct Trailer {
  TaskRoutine routine;
  TaskRoutine destructor = nullptr;
  bool has_destructor;
  bool offloads; ///< By the word of the compiler.
  TargetTask *task = nullptr;
  bool is_waited_for = false;
};

struct StarterData {
  TargetTask *task;
  void *completion;
};

Trailer &trailer_of(HostTask *closure) {
  return *reinterpret_cast<Trailer *>(reinterpret_cast<char *>(closure) + closure->part);
}

// ThreadSanitizer cannot see libomp reuse a task's memory, which orders its two lives.
#if __has_feature(thread_sanitizer)
void note_memory_given_back(HostTask *task) { __tsan_release(task); }
void note_memory_taken(HostTask *task) { __tsan_acquire(task); }
#else
void note_memory_given_back(HostTask * /*task*/) {}
void note_memory_taken(HostTask * /*task*/) {}
#endif

/// The address is libomp's, and serves only to tell one task from another.
const void *current_task(int32_t thread) { return __kmpc_omp_get_target_async_handle_ptr(thread); }

/// Null unless the current task may have target tasks.
const void *parent_of_target_tasks(int32_t thread) {
  if (const Phase now = phase.load(std::memory_order_acquire);
      now == Phase::Unused || now == Phase::ForkedChild)
    return nullptr;
  const void *parent = current_task(thread);
  return Scheduler::get().may_have_children(parent) ? parent : nullptr;
}

// The ends of threads and of the process.

// libomp would wait too when a thread ends, but holding a lock that the workers need. In `exit`
// this comes before all handlers and destructors, so the program's data is still there.
void thread_ends(void * /*unused*/) {
  thread_phase = ThreadPhase::Ending;
  if (phase != Phase::Deferring || lifecycle::has_failed() || runs_target_task() ||
      !Scheduler::get().has_tasks_of_this_thread())
    return;
  const bool exits = called_from_exit();
  if (exits)
    lifecycle::claim_exit();
  const auto drained = Scheduler::get().drain(
      Scheduler::Whose::ThisThread, current_task(__kmpc_global_thread_num(nullptr)), exits);
  if (drained == Scheduler::Drained::NotInTime)
    exit_has_waited_in_vain = true;
  lifecycle::keep_failing_status();
}

[[gnu::cold]] bool start_deferring() {
  // With this setting libomp runs each task at once, and waits for none.
  const char *tasking = std::getenv("KMP_TASKING");
  if (thread_phase == ThreadPhase::Ending || phase > Phase::Deferring || !device_call ||
      (tasking && std::strtol(tasking, nullptr, 10) == 0) ||
      loader_lock::held_by_another_thread() || !Scheduler::get().start(device_call))
    return false;
  if (Phase unused = Phase::Unused; phase.compare_exchange_strong(unused, Phase::Deferring))
    pthread_atfork(nullptr, nullptr, [] { phase = Phase::ForkedChild; });
  libomp::note_lasting_thread();
  __cxa_thread_atexit_impl(thread_ends, nullptr, &phase);
  thread_phase = ThreadPhase::Deferring;
  return true;
}

// omp_in_final says no until libomp has met a construct, so it is given one that no thread enters.
bool is_in_final_task(int32_t thread) {
  if (!omp_in_explicit_task())
    return false;
  __kmpc_masked(nullptr, thread, -1);
  return omp_in_final();
}

// In a parallel region of one thread, libomp tells a tool that the implicit task has ended before
// it waits for detached tasks. The tool frees its record, and their ends then write to that memory.
bool would_outlive_parent_for_tool() {
  return omp_get_level() > 0 && omp_get_num_threads() == 1 && ompt_tool::follows_tasks();
}

// Inside dlopen and dlclose a worker might wait for the loader's lock, and this thread for it.
bool can_defer(int32_t thread) {
  if (is_in_final_task(thread) || loader_lock::held_by_this_thread() ||
      would_outlive_parent_for_tool())
    return false;
  return thread_phase == ThreadPhase::Deferring ? phase == Phase::Deferring : start_deferring();
}

// The bodies of the two tasks. libomp skips the body of a cancelled task, but not its destructor.

int32_t start(int32_t /*thread*/, HostTask *starter) {
  auto &[task, completion] = *static_cast<StarterData *>(starter->shared);
  Scheduler::get().open(*std::exchange(task, nullptr), completion, false);
  note_memory_given_back(starter);
  return 0;
}

int32_t start_if_cancelled(int32_t /*thread*/, HostTask *starter) {
  if (const auto &[task, completion] = *static_cast<StarterData *>(starter->shared); task)
    Scheduler::get().open(*task, completion, true);
  note_memory_given_back(starter);
  return 0;
}

int32_t run_unless_deferred(int32_t thread, HostTask *closure) {
  const Trailer &trailer = trailer_of(closure);
  return trailer.task ? 0 : trailer.routine(thread, closure);
}

int32_t complete(int32_t thread, HostTask *closure) {
  const Trailer trailer = trailer_of(closure);
  note_memory_given_back(closure);
  if (!trailer.task)
    return 0;
  if (trailer.is_waited_for)
    Scheduler::get().wait_for(*trailer.task);
  Scheduler::get().retire(*trailer.task);
  return trailer.has_destructor ? trailer.destructor(thread, closure) : 0;
}

/// False if dependences may have been missed, now or from now on.
bool sees_host_tasks() {
  const auto sight = task_calls::watch_dependent_tasks(reinterpret_cast<const void *>(submit));
  if (sight == task_calls::Sight::Complete) [[likely]]
    return true;
  DependenceTable::suspect_all_addresses();
  return false;
}

// Barriers do not wait for a detached task whose parent is explicit. Such a task is not detached,
// and the thread that comes to run it waits for the device.
bool can_detach() { return !omp_in_explicit_task() || omp_get_level() == 0; }

void defer(const Ident *location, int32_t thread, HostTask *closure, DependenceList dependences) {
  // libomp would not keep two detached tasks apart, and one order is as good as another.
  for (Dependence &dependence : dependences)
    if (dependence.kind == Dependence::kMutexInOutSet)
      dependence.kind = Dependence::kIn | Dependence::kOut;
  Scheduler &scheduler = Scheduler::get();
  const bool sees_siblings = dependences.empty() || sees_host_tasks();
  if (!sees_siblings)
    scheduler.forget_dependences();
  if (sanitizer::is_on()) [[unlikely]]
    sanitizer::note_target_task(closure, dependences, sees_siblings);
  Trailer &trailer = trailer_of(closure);
  if (!trailer.is_waited_for && !omp_get_cancellation() &&
      scheduler.join(current_task(thread), closure, trailer.routine, dependences)) {
    __kmpc_omp_task_begin_if0(location, thread, closure);
    return __kmpc_omp_task_complete_if0(location, thread, closure);
  }
  auto [task, doubtful] =
      scheduler.add(current_task(thread), closure, trailer.routine, trailer.offloads, dependences);
  trailer.task = &task;
  trailer.destructor = std::exchange(closure->destructor, complete);

  // It is untied. Otherwise the notice of its end may lie in a thread's queue behind another's,
  // each out of reach of the one thread that may take it.
  const int32_t flags = HostTask::kRunsAtOnce |
                        (trailer.is_waited_for ? 0 : HostTask::kDetachable) |
                        (omp_get_cancellation() ? HostTask::kHasDestructor : 0);
  HostTask *starter =
      __kmpc_omp_task_alloc(location, thread, flags, sizeof(HostTask), sizeof(StarterData), start);
  note_memory_taken(starter);
  starter->destructor = start_if_cancelled;
  new (starter->shared) StarterData{
      &task, trailer.is_waited_for ? nullptr
                                   : __kmpc_task_allow_completion_event(location, thread, starter)};

  const auto submit_with = [&](HostTask *host_task, DependenceList &list, uint8_t kind) {
    list.push_back({reinterpret_cast<intptr_t>(&task), 1, kind});
    __kmpc_omp_task_with_deps(location, thread, host_task, static_cast<int32_t>(list.size()),
                              list.data(), 0, nullptr);
  };
  submit_with(starter, doubtful, Dependence::kIn | Dependence::kOut);
  submit_with(closure, dependences, Dependence::kIn);
}

// The rest of what a binary's calls of libomp are redirected to.

int32_t submit_independent(const Ident *location, int32_t thread, HostTask *task) {
  if (task->run != run_unless_deferred) {
    has_made_host_tasks = true;
    return __kmpc_omp_task(location, thread, task);
  }
  defer(location, thread, task, {});
  return 0;
}

int32_t wait_for_children(const Ident *location, int32_t thread) {
  const bool is_idle = !std::exchange(has_made_host_tasks, false);
  if (const void *parent = parent_of_target_tasks(thread))
    Scheduler::get().wait_for_children(parent, is_idle);
  return __kmpc_omp_taskwait(location, thread);
}

void begin_task_group(const Ident *location, int32_t thread) {
  if (const void *parent = parent_of_target_tasks(thread))
    Scheduler::get().begin_task_group(parent);
  __kmpc_taskgroup(location, thread);
}

void end_task_group(const Ident *location, int32_t thread) {
  if (const void *parent = parent_of_target_tasks(thread))
    Scheduler::get().wait_for_task_group(parent, !has_made_host_tasks);
  __kmpc_end_taskgroup(location, thread);
}

/// Outside any team. libomp's barrier runs the host's tasks among them, but waits for none.
void await_descendants(const Ident *location, int32_t thread) {
  for (Scheduler &scheduler = Scheduler::get(); scheduler.has_tasks_of_this_thread();) {
    scheduler.drain(Scheduler::Whose::ThisThread, current_task(thread), false);
    __kmpc_barrier(location, thread);
    expect_detached_tasks();
  }
}

void barrier(const Ident *location, int32_t thread) {
  has_made_host_tasks = false;
  if (has_deferred_in_explicit_task && omp_get_level() == 0 && phase == Phase::Deferring &&
      !runs_target_task()) {
    has_deferred_in_explicit_task = false;
    await_descendants(location, thread);
  } else if (const void *parent = parent_of_target_tasks(thread)) {
    Scheduler::get().wait_for_children(parent, false);
  }
  __kmpc_barrier(location, thread);
}

} // namespace

HostTask *allocate(const Ident *location, int32_t thread, int32_t flags, size_t size,
                   size_t shared_size, TaskRoutine routine, int64_t /*device*/) {
  if ((may_reduce_in_tasks && !(flags & kTaskWithoutReductionMark)) || !can_defer(thread))
    return __kmpc_omp_task_alloc(location, thread,
                                 flags & ~(kTaskOffloadsMark | kTaskWithoutReductionMark), size,
                                 shared_size, routine);
  const bool detaches = can_detach();
  has_deferred_in_explicit_task |= detaches && omp_in_explicit_task();
  // In a team of one, libomp counts only a task that may be detached. This one never is.
  const int32_t own_flags = HostTask::kTied | HostTask::kHasDestructor | HostTask::kDetachable |
                            (detaches ? HostTask::kRunsAtOnce : 0);
  const size_t offset = round_up(std::max(size, sizeof(HostTask)), alignof(Trailer));
  HostTask *task = __kmpc_omp_task_alloc(location, thread, own_flags, offset + sizeof(Trailer),
                                         shared_size, run_unless_deferred);
  note_memory_taken(task);
  task->destructor = complete;
  task->part = static_cast<uint32_t>(offset);
  new (&trailer_of(task)) Trailer{.routine = routine,
                                  .has_destructor = (flags & HostTask::kHasDestructor) != 0,
                                  .offloads = (flags & kTaskOffloadsMark) != 0,
                                  .is_waited_for = !detaches};
  return task;
}

int32_t submit(const Ident *location, int32_t thread, HostTask *task, int32_t count,
               Dependence *dependences, int32_t no_alias_count, Dependence *no_alias) {
  DependenceList all(dependences, dependences + count);
  all.insert(all.end(), no_alias, no_alias + no_alias_count);
  if (task->run == run_unless_deferred) {
    defer(location, thread, task, std::move(all));
    return 0;
  }
  DependenceTable::note_host_addresses(all);
  if (sanitizer::is_on()) [[unlikely]]
    sanitizer::note_host_task(all);
  if (const void *parent = parent_of_target_tasks(thread))
    Scheduler::get().add_host_task(parent, all);
  has_made_host_tasks = true;
  return __kmpc_omp_task_with_deps(location, thread, task, count, dependences, no_alias_count,
                                   no_alias);
}

void wait_for_dependences(const Ident *location, int32_t thread, int32_t count,
                          Dependence *dependences, int32_t no_alias_count, Dependence *no_alias,
                          int32_t is_nowait) {
  if (sanitizer::is_on()) [[unlikely]]
    sanitizer::note_host_task({dependences, static_cast<size_t>(count)});
  if (const void *parent = parent_of_target_tasks(thread))
    Scheduler::get().wait_for_dependences(parent, {dependences, static_cast<size_t>(count)},
                                          !has_made_host_tasks);
  __kmpc_omp_taskwait_deps_51(location, thread, count, dependences, no_alias_count, no_alias,
                              is_nowait);
}

void adopt(const void *address, Scheduler::DeviceCall call) {
  // libomp calls dlsym when it starts, so a thread that a constructor waits for could not start it.
  // For the same reason this would deadlock with another thread that is starting it now.
  if (loader_lock::held_by_this_thread() && is_only_thread())
    __kmpc_global_thread_num(nullptr);
  const auto to = [](auto function) { return reinterpret_cast<const void *>(function); };
  if (!task_calls::redirect(address, {{"__kmpc_omp_task", to(submit_independent)},
                                      {"__kmpc_omp_task_with_deps", to(submit)},
                                      {"__kmpc_omp_target_task_alloc", to(allocate)},
                                      {"__kmpc_omp_taskwait", to(wait_for_children)},
                                      {"__kmpc_omp_taskwait_deps_51", to(wait_for_dependences)},
                                      {"__kmpc_taskgroup", to(begin_task_group)},
                                      {"__kmpc_end_taskgroup", to(end_task_group)},
                                      {"__kmpc_barrier", to(barrier)},
                                      {"omp_pause_resource", to(libomp::pause_one)},
                                      {"omp_pause_resource_all", to(libomp::pause_all)}}))
    return;
  Scheduler &scheduler = Scheduler::get();
  const std::optional<LoadedObject> binary = LoadedObject::containing(address);
  if (binary && binary->imports("__kmpc_task_reduction_get_th_data"))
    may_reduce_in_tasks = true;
  if (binary && binary->imports("__kmpc_set_thread_limit"))
    scheduler.expect_thread_limits();
  device_call = call;
  const bool saw_all = sees_host_tasks();
  if (phase != Phase::Deferring)
    return;
  scheduler.forget_routines();
  if (!saw_all)
    scheduler.forget_dependences();
}

bool finish_all() {
  if (phase != Phase::Deferring)
    return true;
  phase = Phase::Closed;
  // After an error, or from inside a region, the program is not ending of its own accord.
  if (lifecycle::has_failed() || runs_target_task())
    return false;
  Scheduler &scheduler = Scheduler::get();
  const auto drained = exit_has_waited_in_vain
                           ? Scheduler::Drained::NotInTime
                           : scheduler.drain(Scheduler::Whose::AllThreads, nullptr, true);
  if (drained == Scheduler::Drained::AllButBlocked)
    warn("the program is exiting, and some 'nowait' constructs will not run: they depend on tasks "
         "of the host that are not complete. Wait for them with 'taskwait'");
  if (drained == Scheduler::Drained::NotInTime && !lifecycle::has_failed())
    warn("the program is exiting, and no pending 'nowait' construct has finished within "
         "DAVIT_TIMEOUT, so the rest are dropped. Wait for them with 'taskwait'");
  return drained != Scheduler::Drained::NotInTime && scheduler.stop_workers() &&
         drained == Scheduler::Drained::All;
}

} // namespace davit::target_tasks
