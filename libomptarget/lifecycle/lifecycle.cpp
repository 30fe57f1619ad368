#include "libomptarget/lifecycle/lifecycle.h"

#include "common/support/settings.h"
#include "libomptarget/lifecycle/watchdog.h"
#include "libomptarget/process/edits.h"
#include "libomptarget/process/exit_handlers.h"
#include "libomptarget/process/libomp.h"
#include "libomptarget/process/loaded_object.h"
#include "libomptarget/process/loader_list.h"
#include "libomptarget/support/cores.h"
#include "libomptarget/support/log.h"
#include "libomptarget/support/process_threads.h"

#include <cstdlib>
#include <unistd.h>

namespace davit {
namespace lifecycle {

constinit std::atomic<State> detail::state = State::Unused;
constinit std::atomic<uint32_t> detail::loader_lock_claims = 0;

namespace {

using detail::state;

constinit Hooks core{};
constinit std::atomic<bool> started = false;
/// The thread that is known to be inside exit.
constinit std::atomic<ThreadRecord *> exiting_thread = nullptr;
constinit std::atomic<int> exit_status = EXIT_FAILURE;
constinit std::atomic<bool> libomp_can_finalize = true;
constinit std::atomic<bool> has_failure = false;
/// A Fortran `stop` ends the program as a failure does, but may do so with 0.
constinit std::atomic<bool> must_not_succeed = false;
enum class Tool : uint8_t { Unknown, Absent, Attached };
constinit std::atomic<Tool> tool = Tool::Unknown;
/// The drivers that this process knows are its parent's.
constinit std::atomic<bool> inherited_drivers = false;
constinit std::atomic<bool> shuts_down_early = false;
constinit std::atomic<bool> failing_thread_is_exiting = false;
constinit thread_local bool locked_for_fork = false;

void note_exit(int status, void * /*unused*/) {
  exit_status = status;
  exiting_thread = &this_thread();
}

[[noreturn]] void end_stalled_exit(bool failed) {
  warn("the process is still exiting, and may be waiting for a thread whose offload call "
       "cannot be carried out; ending it now. Join such threads before exit");
  watchdog::end_process(failed ? EXIT_FAILURE : exit_status.load());
}

/// Ends the process if exit seems to wait for a thread that can never go on.
[[noreturn]] void end_when_exit_stalls(bool failed) {
  // Teardown has limits of its own, so this one starts afresh after it.
  do {
    while (state == State::Closing)
      sleep_ns(watchdog::kTick);
  } while (watchdog::wait_until([] { return state == State::Closing; }));
  end_stalled_exit(failed);
}

[[noreturn]] void park(bool failed) {
  this_thread().gate_depth = 0;
  DAVIT_DEBUG("parking a thread that called while the process exits");
  end_when_exit_stalls(failed);
}

/// Since glibc 2.41 exit blocks for good if another thread is in it, and that thread may be waiting
/// for this one. No handler of ours need have run yet, so only trying tells.
void watch_own_exit() {
  if (is_only_thread())
    return;
  on_exit(
      [](int, void *failing) {
        if (failing == &this_thread())
          failing_thread_is_exiting = true;
      },
      &this_thread());
  const auto watch = [](void *) -> void * {
    watchdog::wait_until([] { return failing_thread_is_exiting || state >= State::Closing; });
    if (failing_thread_is_exiting)
      return nullptr;
    state >= State::Closing ? end_when_exit_stalls(true) : end_stalled_exit(true);
  };
  if (pthread_t thread{}; start_service_thread(thread, "davit-exit", watch, nullptr))
    pthread_detach(thread);
}

void before_fork() {
  // Drivers fork too, to run a linker, while the core's locks are held for them.
  locked_for_fork = state == State::Unused && this_thread().gate_depth == 0;
  if (locked_for_fork)
    core.lock_for_fork();
  loader_list::before_fork();
}

void after_fork_in_parent() {
  loader_list::after_fork_in_parent();
  if (locked_for_fork)
    core.unlock_after_fork();
}

bool no_call_in_progress() {
  for (const ThreadRecord *thread = all_threads(); thread; thread = thread->next)
    if (thread->gate_depth != 0)
      return false;
  return true;
}

void after_fork_in_child() {
  loader_list::after_fork_in_child();
  if (locked_for_fork)
    core.unlock_after_fork();
  // The other threads are frozen as they were. If none was in a call, none holds a lock of ours.
  const bool was_idle = state == State::Running && no_call_in_progress();
  exiting_thread = nullptr;
  for (ThreadRecord *thread = all_threads(); thread; thread = thread->next)
    if (thread != &this_thread())
      give_back(*thread);
  if (was_idle && core.carry_on_in_child()) {
    inherited_drivers = true;
    watchdog::forget_thread();
  } else if (!locked_for_fork || state != State::Unused) {
    state = State::ForkedChild;
  }
}

/// libomp crashes if a thread enters it after its finalizer. A tool needs that to run regardless.
bool others_may_enter_libomp() {
  if (tool != Tool::Unknown)
    return tool == Tool::Absent && !is_only_thread();
  for (const ThreadRecord *thread = all_threads(); thread; thread = thread->next)
    if (thread->taken && thread != &this_thread())
      return true;
  return false;
}

struct Step {
  const char *name;
  void (*run)();
};

void run_steps() {
  const Step steps[] = {{"drain queues", core.drain_queues},
                        {"run device destructors", core.run_device_destructors},
                        {"flush printf and tools", core.flush_tools},
                        {"release", core.release}};
  this_thread().tears_down = true;
  for (const Step &step : steps) {
    // A child's reports would repeat what its parent has seen.
    if (inherited_drivers && step.run == core.flush_tools)
      continue;
    DAVIT_DEBUG("shutdown: %s", step.name);
    watchdog::note_progress(step.name);
    step.run();
  }
  this_thread().tears_down = false;
}

void finish(bool is_complete) {
  watchdog::stop();
  DAVIT_DEBUG("shutdown: %s", is_complete ? "complete" : "abandoned; the system reclaims the rest");
}

void end_drivers(int /*status*/, void * /*unused*/) {
  DAVIT_DEBUG("shutdown: run the drivers' exit handlers");
  watchdog::note_progress("run the drivers' exit handlers");
  finish(watchdog::run_with_limit(exit_handlers::run_held));
}

/// Returns false if it had to leave things as they are.
bool tear_down() {
  DAVIT_DEBUG("shutdown: close the gate");
  if (this_thread().gate_depth != 0) {
    DAVIT_DEBUG("shutdown: exit was called from inside an offload call");
    return false;
  }
  DAVIT_DEBUG("shutdown: wait for calls in progress");
  if (!watchdog::wait_until(no_call_in_progress)) {
    watchdog::report_stuck_shutdown("wait for calls in progress");
    return false;
  }
  return watchdog::run_with_limit(run_steps);
}

/// The loader finalizes a library after all that depend on it, and after the exit handlers that
/// the program registered. So no code that is linked to this runtime is left to run.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wglobal-constructors"
[[gnu::destructor]] void shut_down() {
#pragma clang diagnostic pop
  if (!started || state == State::Closed)
    return;
  exiting_thread = &this_thread();
  if (state == State::ForkedChild) {
    DAVIT_DEBUG("shutdown: nothing to do in a forked child");
  } else {
    DAVIT_DEBUG("shutdown: finish deferred work");
    const bool is_idle = core.finish_deferred_work();
    state = State::Closing;
    if (!is_idle || others_may_enter_libomp())
      libomp_can_finalize = false;
    const bool complete = tear_down();
    state = State::Closed;
    // A tool may still call a driver from its own ELF destructor, as compute-sanitizer does. A
    // handler that is registered now runs after all of those.
    if (!complete || inherited_drivers || on_exit(end_drivers, nullptr) != 0)
      finish(complete);
    if (!complete)
      libomp_can_finalize = false;
    // Threads that are still launching get the time to come to the gate, and be parked.
    if (libomp_can_finalize && tool == Tool::Attached)
      wait_for_other_threads_to_sleep();
  }
  if (!libomp_can_finalize && edits::allowed(edits::Edit::LibompFinalizer))
    libomp::skip_finalizer();
}

} // namespace

void start(const Hooks &hooks) {
  // Outside the guard below, because it takes the loader's lock.
  if (!started && edits::allowed(edits::Edit::LoaderLock))
    loader_lock::locate();
  static const bool once = [&] {
    core = hooks;
    note_process_cores();
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
    on_exit(note_exit, nullptr);
    return started = true;
  }();
  static_cast<void>(once);
}

void note_registration(const void *address) {
  // A host image depends on the program's libraries. If it is opened while exit is finalizing one
  // of those, glibc constructs that library again.
  if (const auto object = LoadedObject::containing(address);
      object && *object->path() && edits::allowed(edits::Edit::LoadOrder) &&
      !object->drop_initializers())
    edits::report_missing(edits::Edit::LoadOrder);
}

void note_tool(bool attached) { tool = attached ? Tool::Attached : Tool::Absent; }

void always_lend_loader_lock() {
  if (!loader_lock::is_located())
    edits::report_missing(edits::Edit::LoaderLock);
  static constinit std::atomic<bool> claimed = false;
  if (!claimed.exchange(true))
    ++detail::loader_lock_claims;
  lend_loader_lock();
}

void begin_loading() {
  ++this_thread().loads_in_progress;
  ++detail::loader_lock_claims;
  // A thread that has the lock sees the claim before its next driver call. Let its present one end.
  constexpr uint64_t kMillisecond = 1'000'000;
  for (int waited = 0; waited < 50 && loader_lock::held_by_another_thread(); ++waited)
    sleep_ns(kMillisecond);
}

void end_loading() {
  --detail::loader_lock_claims;
  --this_thread().loads_in_progress;
}

void shut_down_before_drivers() {
  // Not until the call ends, since a first launch may register handlers as a build does.
  if (settings::kHoldExitHandlers.enabled())
    this_thread().renews_early_shutdown = shuts_down_early = true;
}

void detail::leave_last_gate(ThreadRecord &thread) {
  loader_lock::take_back(std::exchange(thread.loader_locks_lent, 0));
  if (std::exchange(thread.renews_early_shutdown, false))
    on_exit(
        [](int status, void *) {
          note_exit(status, nullptr);
          shut_down();
        },
        nullptr);
}

void lend_loader_lock() { this_thread().loader_locks_lent += loader_lock::lend(); }

void mark_first_use() {
  State unused = State::Unused;
  if (!state.compare_exchange_strong(unused, State::Running))
    return;
  DAVIT_DEBUG("first use");
  watchdog::allow_thread();
  // Again, because a handler that a library registers before main runs only after shut_down.
  on_exit(note_exit, nullptr);
}

bool has_failed() { return has_failure; }

void prepare_to_exit(bool is_failure) {
  if (is_failure)
    must_not_succeed = true;
  has_failure = true;
  ThreadRecord &self = this_thread();
  if (self.tears_down)
    watchdog::end_process(is_failure ? EXIT_FAILURE : EXIT_SUCCESS);
  // The rest of this thread's team will never see it again.
  libomp_can_finalize = false;
  ThreadRecord *first = nullptr;
  const bool is_late = !exiting_thread.compare_exchange_strong(first, &self) && first != &self;
  if (is_late && is_failure)
    set_failing_status();
  if (is_late)
    park(is_failure);
  self.gate_depth = 0;
  // From inside an ELF destructor, exit does not resume the loader's list, which has shut_down.
  if (first == &self)
    on_exit([](int, void *) { state < State::Closing ? shut_down() : void(); }, nullptr);
  // In case another thread is in exit already, and gets to the end first.
  if (is_failure)
    set_failing_status();
  watch_own_exit();
}

void prepare_to_exit_from_kernel() {
  prepare_to_exit(false);
  // The call that launched the kernel will never end, so teardown must not wait for it.
  this_thread().gate_depth = 1;
}

void exit_with_failure() {
  prepare_to_exit(true);
  std::exit(EXIT_FAILURE);
}

void claim_exit() {
  ThreadRecord *none = nullptr;
  exiting_thread.compare_exchange_strong(none, &this_thread());
}

void keep_failing_status() {
  if (must_not_succeed)
    set_failing_status();
}

void set_failing_status() {
  // glibc lets a handler call exit: the remaining handlers run, and the new status counts.
  on_exit(
      [](int status, void *) {
        if (status == EXIT_SUCCESS)
          std::exit(EXIT_FAILURE);
      },
      nullptr);
}

} // namespace lifecycle

Gate::Entry Gate::arrive_late(uint32_t outer_depth, Purpose purpose) {
  using namespace lifecycle;
  static constinit std::atomic<bool> told = false;
  if (state == State::ForkedChild) {
    if (purpose == Purpose::Offload && !told.exchange(true))
      warn("this process was forked after its parent had used a device, and drivers do not work "
           "in such a child; fork before the first use, or exec a new program");
    return Entry::ForkedChild;
  }
  if (outer_depth > 0 || thread_.tears_down)
    return Entry::Open;
  if (purpose == Purpose::Bookkeeping)
    return Entry::ShutDown;
  if (exiting_thread == &thread_) {
    if (!told.exchange(true))
      warn("an offload call came after shutdown and was not carried out; %s",
           shuts_down_early ? "Davit had to shut down early, as it could not hold back a driver's "
                              "exit handlers (see davit-info)"
                            : "link the library that makes it with -fopenmp and an offload target, "
                              "so that it is finalized in time");
    return Entry::ShutDown;
  }
  park(false);
}

} // namespace davit
