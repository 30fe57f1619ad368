#include "plugins/host/call.h"

#include <algorithm>
#include <condition_variable>
#include <cstring>
#include <memory>
#include <mutex>
#include <pthread.h>

namespace davit::host_plugin {
namespace {

constexpr uint32_t kInRegisters = 6;
constexpr uint32_t kFewArguments = 16;
constexpr uint32_t kMaxArguments = 4096;

/// The x86-64 ABI puts a large struct on the stack exactly where integer arguments after the sixth
/// go, and a function ignores arguments beyond its own. So one signature fits every kernel.
template <uint32_t Capacity>
[[gnu::noinline]] __attribute__((no_sanitize("undefined"))) void call(void *function,
                                                                      const davit_launch &launch) {
  uint64_t first[kInRegisters] = {};
  struct Rest {
    uint64_t words[Capacity - kInRegisters];
  } rest;
  for (uint32_t i = 0; i < launch.argument_count; ++i)
    std::memcpy(i < kInRegisters ? &first[i] : &rest.words[i - kInRegisters], launch.arguments[i],
                sizeof(uint64_t));
  using Function = void(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, Rest);
  reinterpret_cast<Function *>(function)(first[0], first[1], first[2], first[3], first[4], first[5],
                                         rest);
}

struct Call {
  void *function;
  const davit_launch &launch;

  void run() const {
    if (launch.argument_count <= kFewArguments)
      call<kFewArguments>(function, launch);
    else
      call<kMaxArguments>(function, launch);
  }
};

/// A thread that is in no team. It never ends, since the end of any thread that libomp knows also
/// stops the helper threads on which `nowait` regions run.
struct Runner {
  std::mutex mutex;
  std::condition_variable changed;
  const Call *pending = nullptr;
  Runner *next_idle = nullptr;

  [[noreturn]] void serve() {
    for (std::unique_lock lock(mutex);; changed.notify_one()) {
      changed.wait(lock, [&] { return pending != nullptr; });
      std::exchange(pending, nullptr)->run();
    }
  }

  void run(const Call &call) {
    std::unique_lock lock(mutex);
    pending = &call;
    changed.notify_one();
    changed.wait(lock, [&] { return pending == nullptr; });
  }
};

constinit std::mutex idle_mutex;
constinit Runner *idle_runners = nullptr;

Result<Runner *> take_runner() {
  if (const std::lock_guard lock(idle_mutex); idle_runners)
    return std::exchange(idle_runners, idle_runners->next_idle);
  auto runner = std::make_unique<Runner>();
  const auto serve = [](void *self) -> void * { static_cast<Runner *>(self)->serve(); };
  pthread_t thread;
  if (const int error = pthread_create(&thread, nullptr, serve, runner.get()))
    return driver_failure(DAVIT_ERROR_FAILED, "pthread_create", error, strerror(error));
  pthread_setname_np(thread, "davit-host");
  pthread_detach(thread);
  return runner.release();
}

Status run_outside_teams(const Call &call) {
  Runner *runner = DAVIT_UNWRAP(take_runner());
  runner->run(call);
  const std::lock_guard lock(idle_mutex);
  runner->next_idle = std::exchange(idle_runners, runner);
  return {};
}

} // namespace

Status call_kernel(const davit_kernel &kernel, const davit_launch &launch) {
  const uint32_t count = launch.argument_count;
  if (count > kMaxArguments)
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "the region uses %u variables, and the host device takes %u; gather some of "
                   "them in a struct",
                   count, kMaxArguments);
  if (std::any_of(launch.argument_sizes, launch.argument_sizes + count,
                  [](size_t size) { return size != sizeof(uint64_t); }))
    return failure(DAVIT_ERROR_UNSUPPORTED, "each argument of a host kernel must have 8 bytes");

  // The image shares libomp with the program. On a thread that is in a team, as every `nowait`
  // region's is, it would take that team for its own: loops lose iterations and reductions hang.
  const Call call{kernel.function, launch};
  if (kernel.nesting_level && kernel.nesting_level() > 0)
    return run_outside_teams(call);
  call.run();
  return {};
}

Status retire_runners() {
  idle_runners = nullptr;
  return {};
}

} // namespace davit::host_plugin
