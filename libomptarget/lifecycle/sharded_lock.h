#pragma once

#include "libomptarget/lifecycle/lifecycle.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <sched.h>

namespace davit {

/// A reader-writer lock whose readers write only to a cache line of their own, so that threads
/// which launch side by side do not slow each other. A writer spins until the readers have left.
class ShardedLock {
public:
  void lock_shared() {
    while (!try_lock_shared()) [[unlikely]] {
      const std::lock_guard wait_for_writer(writer_);
    }
  }
  bool try_lock_shared() {
    std::atomic<uint32_t> &readers = own_readers();
    ++readers;
    if (!writing_) [[likely]]
      return true;
    --readers;
    return false;
  }
  void unlock_shared() { own_readers().fetch_sub(1, std::memory_order_release); }

  void lock() {
    announce_writer();
    while (has_readers())
      sched_yield();
  }
  /// Fails if there is a reader.
  bool try_lock() {
    announce_writer();
    const bool alone = !has_readers();
    if (!alone)
      unlock();
    return alone;
  }
  void unlock() {
    writing_.store(false, std::memory_order_release);
    writer_.unlock();
  }

private:
  struct alignas(64) Shard {
    std::atomic<uint32_t> readers = 0;
  };

  std::atomic<uint32_t> &own_readers() { return shards_[lifecycle::thread_slot()].readers; }
  void announce_writer() {
    writer_.lock();
    writing_ = true;
  }
  bool has_readers() const {
    return std::ranges::any_of(shards_, [](const Shard &shard) { return shard.readers != 0; });
  }

  std::array<Shard, lifecycle::kThreadSlots> shards_;
  std::atomic<bool> writing_ = false;
  std::mutex writer_;
};

} // namespace davit
