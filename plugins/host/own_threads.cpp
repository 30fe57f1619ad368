#include "plugins/host/own_threads.h"

#include "common/support/signals.h"

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstring>
#include <memory>
#include <mutex>
#include <pthread.h>
#include <sys/resource.h>
#include <utility>

namespace davit::host_plugin {
namespace {

struct Runner {
  std::mutex mutex;
  std::condition_variable changed;
  void (*work)(const void *) = nullptr;
  const void *argument = nullptr;
  bool retired = false;
  pthread_t thread{};
  Runner *next_idle = nullptr;

  void serve() {
    for (std::unique_lock lock(mutex);; changed.notify_one()) {
      changed.wait(lock, [&] { return work || retired; });
      if (retired)
        return;
      std::exchange(work, nullptr)(argument);
    }
  }

  void run(void (*function)(const void *), const void *with) {
    std::unique_lock lock(mutex);
    work = function;
    argument = with;
    changed.notify_one();
    changed.wait(lock, [&] { return work == nullptr; });
  }

  void retire() {
    if (const std::lock_guard lock(mutex); !std::exchange(retired, true))
      changed.notify_one();
    pthread_join(thread, nullptr);
  }
};

constinit std::mutex idle_mutex;
constinit Runner *idle_runners = nullptr;

Result<Runner *> take_runner(size_t stack_bytes) {
  if (const std::lock_guard lock(idle_mutex); idle_runners)
    return std::exchange(idle_runners, idle_runners->next_idle);
  auto runner = std::make_unique<Runner>();
  const auto serve = [](void *self) -> void * {
    static_cast<Runner *>(self)->serve();
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::max(stack_bytes, main_stack_bytes()));
  const BlockedSignals blocked;
  const int error = pthread_create(&runner->thread, &attributes, serve, runner.get());
  pthread_attr_destroy(&attributes);
  if (error)
    return driver_failure(DAVIT_ERROR_FAILED, "pthread_create", error, strerror(error));
  pthread_setname_np(runner->thread, "davit-host");
  return runner.release();
}

} // namespace

size_t main_stack_bytes() {
  static constinit std::atomic<size_t> bytes = 0;
  if (bytes == 0) {
    constexpr rlim_t kForUnlimited = rlim_t{1} << 30;
    rlimit limit{};
    getrlimit(RLIMIT_STACK, &limit);
    bytes = std::min(limit.rlim_cur, kForUnlimited);
  }
  return bytes;
}

Status run_on_own_thread(size_t stack_bytes, void (*work)(const void *), const void *argument) {
  Runner *runner = DAVIT_UNWRAP(take_runner(stack_bytes));
  runner->run(work, argument);
  const std::lock_guard lock(idle_mutex);
  runner->next_idle = std::exchange(idle_runners, runner);
  return {};
}

void retire_idle_threads() {
  std::unique_lock lock(idle_mutex);
  Runner *next = std::exchange(idle_runners, nullptr);
  lock.unlock();
  while (const std::unique_ptr<Runner> runner{next}) {
    next = runner->next_idle;
    runner->retire();
  }
}

} // namespace davit::host_plugin
