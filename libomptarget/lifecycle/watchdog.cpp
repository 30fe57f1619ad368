#include "libomptarget/lifecycle/watchdog.h"

#include "common/support/settings.h"
#include "libomptarget/lifecycle/lifecycle.h"
#include "libomptarget/process/libomp.h"
#include "libomptarget/process/loader_lock.h"
#include "libomptarget/support/log.h"

#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <optional>
#include <semaphore.h>
#include <unistd.h>
#include <utility>

namespace davit::watchdog {
namespace {

using lifecycle::all_threads;
using lifecycle::ThreadRecord;

constexpr uint64_t kSecond = 1'000'000'000;
constexpr uint64_t kTicksPerSecond = kSecond / kTick;
/// In timeouts: when a build is reported, and when a prompt call ends the program.
constexpr uint64_t kBuildPatience = 15;
constexpr uint64_t kPromptPatience = 10;
/// The same for a prompt call by which a driver or a device starts. All of a node's ranks make
/// those at once, with cold file systems and sleeping GPUs.
constexpr uint64_t kStartPatience = 45;

enum class Watcher : uint8_t { Forbidden, Allowed, Starting, Running };
constinit std::atomic<Watcher> watcher = Watcher::Forbidden;
constinit pthread_t watcher_thread{};
constinit sem_t stop_request{};
constinit std::atomic<const char *> current_step = nullptr;
constinit std::optional<uint64_t> give_up_seconds;

uint64_t timeout_seconds() {
  static const uint64_t seconds = std::min<uint64_t>(settings::kTimeout.number(), UINT32_MAX);
  return seconds;
}

uint64_t timeout_ticks() { return timeout_seconds() * kTicksPerSecond; }

/// 0 for never.
uint64_t ticks_to_give_up(const ThreadRecord &thread) {
  if (give_up_seconds)
    return *give_up_seconds * kTicksPerSecond;
  return timeout_ticks() * (thread.starts_driver ? kStartPatience : kPromptPatience);
}

/// True if the semaphore was posted within one tick.
bool posted_within_tick(sem_t &semaphore) {
  timespec end{};
  clock_gettime(CLOCK_REALTIME, &end);
  const uint64_t nanoseconds = end.tv_nsec + kTick;
  end.tv_sec += static_cast<time_t>(nanoseconds / kSecond);
  end.tv_nsec = static_cast<long>(nanoseconds % kSecond);
  int result = 0;
  while ((result = sem_timedwait(&semaphore, &end)) != 0 && errno == EINTR) {
  }
  return result == 0;
}

const char *device_of(const ThreadRecord &thread) {
  const char *name = thread.device;
  return name ? name : "a device";
}

bool some_thread_waits_for_work() {
  for (const ThreadRecord *thread = all_threads(); thread; thread = thread->next)
    if (thread->call && thread->call_kind != DAVIT_CALL_PROMPT)
      return true;
  return false;
}

void inspect(ThreadRecord &thread, bool device_is_busy) {
  const char *call = thread.call;
  const uint64_t number = thread.calls_begun;
  if (!call || number != thread.watched_call) {
    thread.watched_call = number;
    thread.watched_ticks = 0;
    return;
  }
  const davit_call_kind kind = thread.call_kind;
  // Drivers make prompt calls queue behind another thread's kernel or build.
  if (kind == DAVIT_CALL_WAITS || (kind == DAVIT_CALL_PROMPT && device_is_busy))
    return;
  const uint64_t ticks = ++thread.watched_ticks;
  if (ticks == timeout_ticks() * (kind == DAVIT_CALL_BUILDS ? kBuildPatience : 1))
    warn("the driver call %s on %s has not returned after %" PRIu64 " s", call, device_of(thread),
         ticks / kTicksPerSecond);
  if (kind == DAVIT_CALL_PROMPT && ticks == ticks_to_give_up(thread) && !current_step) {
    warn("giving up on the driver call %s on %s after %" PRIu64 " s; leave the device out with "
         "DAVIT_DEVICES, or raise DAVIT_GIVE_UP if the driver is only slow",
         call, device_of(thread), ticks / kTicksPerSecond);
    end_process(EXIT_FAILURE);
  }
}

/// A wait for a kernel or in dlopen has no limit, so this is the only sign of such a deadlock.
void explain_loader_deadlock() {
  for (const ThreadRecord *thread = all_threads(); thread; thread = thread->next)
    if (thread->gate_depth != 0)
      return warn("an offload call on %s may be waiting for the dynamic loader, which another "
                  "thread has kept in dlopen or dlclose for %" PRIu64
                  " s; a library's constructors "
                  "and destructors must not wait for other threads that offload",
                  device_of(*thread), timeout_seconds());
}

void *watch(void * /*unused*/) {
  pid_t holder = 0;
  uint64_t held_ticks = 0;
  while (!posted_within_tick(stop_request)) {
    const bool device_is_busy = some_thread_waits_for_work();
    for (ThreadRecord *thread = all_threads(); thread; thread = thread->next)
      inspect(*thread, device_is_busy);
    const pid_t previous = std::exchange(holder, loader_lock::contested_holder());
    held_ticks = holder != 0 && holder == previous ? held_ticks + 1 : 0;
    if (held_ticks == timeout_ticks())
      explain_loader_deadlock();
  }
  return nullptr;
}

[[gnu::cold]] void start_watcher() {
  Watcher allowed = Watcher::Allowed;
  if (!watcher.compare_exchange_strong(allowed, Watcher::Starting))
    return;
  sem_init(&stop_request, 0, 0);
  const bool started =
      lifecycle::start_service_thread(watcher_thread, "davit-watchdog", watch, nullptr);
  watcher = started ? Watcher::Running : Watcher::Forbidden;
}

} // namespace

void call_begins(const char *call, davit_call_kind kind) {
  ThreadRecord &thread = lifecycle::this_thread();
  lifecycle::lend_loader_lock_if_claimed(thread);
  thread.calls_begun.store(thread.calls_begun.load(std::memory_order_relaxed) + 1,
                           std::memory_order_relaxed);
  thread.call_kind.store(kind, std::memory_order_relaxed);
  thread.call.store(call, std::memory_order_release);
  if (debug_level() >= 2) [[unlikely]]
    thread.call_start_ns = lifecycle::monotonic_ns();
}

void call_ends(int64_t code) {
  ThreadRecord &thread = lifecycle::this_thread();
  if (debug_level() >= 2) [[unlikely]]
    log_line("", "driver: %s = %" PRId64 " in %.1f us", thread.call.load(), code,
             static_cast<double>(lifecycle::monotonic_ns() - thread.call_start_ns) / 1e3);
  thread.call.store(nullptr, std::memory_order_relaxed);
}

void allow_thread() {
  if (settings::kGiveUp.is_set())
    give_up_seconds = std::min<uint64_t>(settings::kGiveUp.number(), UINT32_MAX);
  if (has_limit())
    watcher = Watcher::Allowed;
}

void expect_loading(bool has_driver) {
  if (watcher == Watcher::Allowed && (has_driver || loader_lock::held_by_another_thread()))
    start_watcher();
}

void stop() {
  if (watcher.exchange(Watcher::Forbidden) != Watcher::Running)
    return;
  sem_post(&stop_request);
  pthread_join(watcher_thread, nullptr);
}

void forget_thread() { watcher = Watcher::Forbidden; }

bool has_limit() { return timeout_seconds() != 0; }

bool wait_until(bool (*condition)()) {
  constexpr uint64_t kLongestPause = 10'000'000;
  uint64_t pause = 20'000;
  for (uint64_t waited = 0; !condition(); waited += pause) {
    if (has_limit() && waited >= timeout_seconds() * kSecond)
      return false;
    pause = std::min(2 * pause, kLongestPause);
    lifecycle::sleep_ns(pause);
  }
  return true;
}

bool run_with_limit(void (*work)()) {
  // Static, because a thread that is left behind may still finish.
  static constinit void (*job)() = nullptr;
  static constinit sem_t finished{};
  job = work;
  sem_init(&finished, 0, 0);
  const auto body = [](void *) -> void * {
    job();
    sem_post(&finished);
    // Ending would run the drivers' destructors of per-thread data, after their exit handlers.
    while (true)
      pause();
  };
  pthread_t thread{};
  // Without a driver there is nothing to get stuck in.
  if (watcher != Watcher::Running ||
      !lifecycle::start_service_thread(thread, "davit-shutdown", body, nullptr)) {
    work();
    return true;
  }
  const char *step = nullptr;
  for (uint64_t ticks = 0; !posted_within_tick(finished);) {
    ticks = step == current_step ? ticks + 1 : 0;
    step = current_step;
    if (ticks == timeout_ticks()) {
      report_stuck_shutdown(step);
      return false;
    }
  }
  return true;
}

void note_progress(const char *step) { current_step = step; }

void report_stuck_shutdown(const char *step) {
  warn("shutdown could not %s within %" PRIu64 " s (DAVIT_TIMEOUT), so the rest is left to the "
       "system",
       step, timeout_seconds());
  for (const ThreadRecord *thread = all_threads(); thread; thread = thread->next)
    if (const char *call = thread->call)
      warn("the driver call %s on %s has not returned", call, device_of(*thread));
}

void end_process(int status) {
  libomp::remove_registration();
  // Unlike fflush(nullptr), this does not wait for a thread that is blocked reading a stream.
  fcloseall();
  _exit(status);
}

} // namespace davit::watchdog
