// Notices driver calls that do not return, and puts a limit on each wait of the shutdown.
#pragma once

#include "libomptarget/lifecycle/threads.h"

#include <davit/plugin.h>

#include <cstdint>

namespace davit::watchdog {

/// The entries of davit_host. At debug level 2 they trace each call with its result and time.
void call_begins(const char *call, davit_call_kind kind);
void call_ends(int64_t code);

/// Says which device this thread is driving. `name` lives as long as the process.
class DeviceScope {
public:
  explicit DeviceScope(const char *name)
      : device_(lifecycle::this_thread().device), outer_(device_.load(std::memory_order_relaxed)) {
    device_.store(name, std::memory_order_release);
  }
  ~DeviceScope() { device_.store(outer_, std::memory_order_release); }
  DeviceScope(const DeviceScope &) = delete;
  DeviceScope &operator=(const DeviceScope &) = delete;

private:
  std::atomic<const char *> &device_;
  const char *outer_;
};

// The rest is for the lifecycle alone.

/// Time is counted in ticks of this many nanoseconds, so a stopped process does not run out of it.
inline constexpr uint64_t kTick = 250'000'000;

/// From first use on, there may be a watching thread.
void allow_thread();
/// Starts that thread, except for the host plugin while its dlopen need not wait for another's.
void expect_loading(bool has_driver);
void stop();
/// In a forked child, which does not have it.
void forget_thread();

/// False if the user has set DAVIT_TIMEOUT to 0.
bool has_limit();
/// Polls for at most the timeout.
bool wait_until(bool (*condition)());
/// Runs `work`, and leaves it behind if the timeout passes between two calls of note_progress.
bool run_with_limit(void (*work)());
void note_progress(const char *step);
void report_stuck_shutdown(const char *step);
/// Writes out the C streams and ends the process without running any handler.
[[noreturn]] void end_process(int status);

} // namespace davit::watchdog
