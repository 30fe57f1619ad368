#pragma once

#include "common/support/status.h"
#include "libomptarget/process/loader_frames.h"

#include <atomic>
#include <memory>
#include <mutex>

namespace davit {

/// A value that its first user makes, while later users wait for it.
///
/// Making it may call dlopen, so a thread that may hold the loader's lock never waits: it makes a
/// second value, and whichever is finished last is thrown away.
template <class T> class Lazy {
public:
  Lazy() = default;
  Lazy(const Lazy &) = delete;
  Lazy &operator=(const Lazy &) = delete;
  ~Lazy() { take(); }

  T *peek() const { return value_.load(std::memory_order_acquire); }
  /// The caller makes sure that no other thread is using the value.
  std::unique_ptr<T> take() { return std::unique_ptr<T>(value_.exchange(nullptr)); }

  /// `make` returns Result<std::unique_ptr<T>>. `adopt` sees the one value that is kept, before any
  /// other thread can; it makes no driver call.
  template <class Make, class Adopt> Result<T *> get(Make make, Adopt adopt) {
    if (T *value = peek()) [[likely]]
      return value;
    std::unique_lock turn(making_, std::try_to_lock);
    if (!turn && !called_from_dynamic_loader())
      turn.lock();
    if (T *value = peek())
      return value;
    std::unique_ptr<T> made = DAVIT_UNWRAP(make());
    const std::lock_guard lock(adopting_);
    if (!peek()) {
      adopt(*made);
      value_.store(made.release(), std::memory_order_release);
    }
    return peek();
  }
  template <class Make> Result<T *> get(Make make) {
    return get(make, [](T &) {});
  }

private:
  std::atomic<T *> value_ = nullptr;
  std::mutex making_;
  std::mutex adopting_;
};

} // namespace davit
