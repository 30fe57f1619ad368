// The one state machine that orders start-up, fork and shutdown. See docs/lifecycle.md.
#pragma once

#include "libomptarget/lifecycle/threads.h"
#include "libomptarget/process/loader_lock.h"

#include <atomic>
#include <cstdint>
#include <mutex>
#include <utility>

namespace davit {
namespace lifecycle {

enum class State : uint8_t {
  Unused,  ///< Images are registered and drivers loaded, but none is started.
  Running, ///< Since first use.
  Closing,
  Closed,
  ForkedChild
};

namespace detail {
extern constinit std::atomic<State> state;
/// How many threads and open devices may need the loader's lock while an offload call waits.
extern constinit std::atomic<uint32_t> loader_lock_claims;
[[gnu::cold]] void leave_last_gate(ThreadRecord &thread);
} // namespace detail

/// The core's part in teardown, called in this order, and in fork.
struct Hooks {
  /// While the gate is still open. False if some of it goes on.
  bool (*finish_deferred_work)();
  void (*drain_queues)();
  void (*run_device_destructors)();
  void (*flush_tools)();
  void (*release)();
  /// Called only before first use.
  void (*lock_for_fork)();
  void (*unlock_after_fork)();
  /// In a child forked later, when no call was in progress. False if it cannot enter the core.
  bool (*carry_on_in_child)();
};

/// Called at each image registration and at the first call of the API.
void start(const Hooks &hooks);
/// Called at each image registration, with any address in the registering program or library.
void note_registration(const void *address);
/// Called once it is known whether there is an OMPT tool, which only libomp's finalizer finalizes.
void note_tool(bool attached);
/// Called before a plugin's `init`. A child forked from here on cannot use a driver.
void mark_first_use();
/// For a driver whose own threads take the loader's lock: from here on no offload call keeps it.
void always_lend_loader_lock();
/// Any driver may call dlopen under its own locks while it starts or builds. Between these two
/// calls, other threads' offload calls do not keep the loader's lock.
void begin_loading();
void end_loading();
/// For a driver whose exit handlers are not held back: teardown will come just before those.
void shut_down_before_drivers();
/// If this thread holds the loader's lock, other threads may have it until it leaves the Gate.
void lend_loader_lock();
inline void lend_loader_lock_if_claimed(ThreadRecord &thread) {
  if (detail::loader_lock_claims > thread.loads_in_progress && thread.may_lend_loader_lock)
    thread.loader_locks_lent += loader_lock::lend();
}
/// For a mutex whose holder may need the loader's lock. `Lock` is a unique_lock or a shared_lock.
template <class Lock> Lock lock_without_loader(typename Lock::mutex_type &mutex) {
  Lock lock(mutex, std::try_to_lock);
  if (!lock) [[unlikely]] {
    lend_loader_lock();
    lock.lock();
  }
  return lock;
}
/// Ends the program as exit(1) does. The caller may be inside a Gate, but holds no lock and no
/// queue, because the program's exit handlers and the teardown still run.
[[noreturn]] void exit_with_failure();
/// All of that but the call of exit, which the caller makes next. Only one thread returns.
void prepare_to_exit(bool is_failure);
/// Likewise for a thread that runs a kernel of the host device.
void prepare_to_exit_from_kernel();
/// Whether any thread has called one of those.
bool has_failed();
/// Makes a program that is exiting with 0 exit with 1.
void set_failing_status();
/// For a thread in exit that is about to wait for others. One of those that fails then leaves the
/// exit to it: before glibc 2.41, two threads in exit free each other's lists.
void claim_exit();
/// Makes the status a failure's if such a thread has failed, and perhaps not yet said so.
void keep_failing_status();

inline constexpr unsigned kThreadSlots = 16;
/// A stable number for sharding locks. Threads share one only when there are more than slots.
inline unsigned thread_slot() { return this_thread().number % kThreadSlots; }

} // namespace lifecycle

/// Held by every entry point, so that teardown can wait for calls in progress and refuse new ones.
/// Unless the entry is Open, the caller touches neither the core's state nor a plugin.
class Gate {
public:
  enum class Entry : uint8_t {
    Open,
    /// The process is about to end. The call does nothing, and does not fall back to the host.
    ShutDown,
    /// Forked after first use. The call fails as it would without a device.
    ForkedChild
  };
  enum class Purpose : uint8_t {
    /// If refused, the user is told why. A thread that races with exit is parked instead.
    Offload,
    /// For registration and unregistration, which hold the loader's lock and can be left undone.
    Bookkeeping
  };

  explicit Gate(Purpose purpose = Purpose::Offload) : thread_(lifecycle::this_thread()) {
    const uint32_t depth = thread_.gate_depth.load(std::memory_order_relaxed);
    // Sequentially consistent, like teardown's store and loads: one of the two sees the other.
    thread_.gate_depth = depth + 1;
    if (lifecycle::detail::state > lifecycle::State::Running) [[unlikely]]
      entry_ = arrive_late(depth, purpose);
    if (depth == 0) {
      thread_.may_lend_loader_lock = purpose == Purpose::Offload && entry_ == Entry::Open;
      lifecycle::lend_loader_lock_if_claimed(thread_);
    }
  }
  ~Gate() {
    const uint32_t depth = thread_.gate_depth.load(std::memory_order_relaxed) - 1;
    thread_.gate_depth.store(depth, std::memory_order_release);
    if (depth != 0)
      return;
    thread_.may_lend_loader_lock = false;
    if (thread_.loader_locks_lent != 0 || thread_.renews_early_shutdown) [[unlikely]]
      lifecycle::detail::leave_last_gate(thread_);
  }
  Gate(const Gate &) = delete;
  Gate &operator=(const Gate &) = delete;

  Entry entry() const { return entry_; }

private:
  [[gnu::cold]] Entry arrive_late(uint32_t outer_depth, Purpose purpose);

  lifecycle::ThreadRecord &thread_;
  Entry entry_ = Entry::Open;
};

} // namespace davit
