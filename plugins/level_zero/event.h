// Events, and the pools that recycle them.
#pragma once

#include "plugins/level_zero/api.h"

#include <atomic>
#include <deque>
#include <mutex>
#include <vector>

namespace davit::level_zero {
class EventPool;
}

/// Its users are the command that signals it, the commands that wait for it, and the runtime. The
/// specification forbids a reset while the device refers to it, so it is reused only after all.
struct davit_event {
  davit::level_zero::EventPool *pool = nullptr;
  ze_event_handle_t handle = nullptr;
  std::atomic<uint32_t> users = 0;
  bool needs_reset = false;
  bool ends_transfer = false; ///< Its command is on the copy engine.
  int64_t queued_ns = 0;      ///< On the host's clock; only for a timed event.
};

namespace davit::level_zero {

/// One use of an event.
class EventUse {
public:
  explicit EventUse(davit_event *event) : event_(event) {
    event_->users.fetch_add(1, std::memory_order_relaxed);
  }
  EventUse(const EventUse &other) : EventUse(other.event_) {}
  EventUse(EventUse &&other) noexcept : event_(std::exchange(other.event_, nullptr)) {}
  EventUse &operator=(EventUse other) noexcept {
    std::swap(event_, other.event_);
    return *this;
  }
  ~EventUse();

  davit_event *get() const { return event_; }
  /// Another use, for the runtime, which ends it with event_release.
  davit_event *share() const {
    event_->users.fetch_add(1, std::memory_order_relaxed);
    return event_;
  }

private:
  davit_event *event_;
};

enum class EventKind : uint8_t {
  Plain,   ///< It makes its command's results visible to the host and to other engines.
  Timed,   ///< Likewise, and it has timestamps.
  Ordering ///< Only for the next command of the same list, which spares a fence or a flush.
};

class EventPool {
public:
  EventPool(davit_device &device, EventKind kind) : device_(device), kind_(kind) {}

  /// An event that is not signalled.
  Result<EventUse> take();
  void give_back(davit_event *event);
  Status destroy();

  davit_device &device() const { return device_; }
  bool timed() const { return kind_ == EventKind::Timed; }

private:
  Result<davit_event *> take_any();

  davit_device &device_;
  EventKind kind_;
  std::mutex mutex_;
  std::vector<ze_event_pool_handle_t> blocks_;
  std::deque<davit_event> events_;
  std::vector<davit_event *> unused_;
};

Status event_query(davit_event *event, int *finished);
Status event_wait(davit_event *event);
Status event_times(davit_event *event, uint64_t *start, uint64_t *end);
Status event_release(davit_event *event);

} // namespace davit::level_zero
