// A queue that holds the work of several target tasks, and outlives the constructs that fill it.
//
// An event follows a task only where something may have to wait for that task alone. A chain in
// which each task supersedes the one before has none, and is waited for once.
#pragma once

#include "libomptarget/device/device.h"
#include "libomptarget/launch/task_graph.h"
#include "libomptarget/mapping/data_environment.h"

#include <deque>
#include <mutex>

namespace davit {

/// Any thread may call it, inside a Gate and with the device in use.
class Chain {
public:
  struct Entry {
    TargetTask *task;
    Construct construct;
    MappingPolicy policy;
    bool has_dependences;
    HeldData held;
    std::weak_ptr<QueueMark> mark; ///< The queue owns it, in case the chain never ends.
  };

  /// The sole use of the chain's end.
  class Tail {
  public:
    explicit Tail(Chain &chain) : chain_(chain), lock_(chain.mutex_) {}
    bool is_open() const { return chain_.is_open(); }
    /// Null until there is an entry.
    Queue *queue() const { return chain_.queue_; }
    /// Keeps the tasks so far from having to wait for the next, unless that supersedes `earlier`.
    Status prepare(std::optional<size_t> earlier);
    /// Takes the lease's queue if it has none. Nothing can follow work that the host must finish.
    size_t append(Entry entry, QueueLease &lease);

  private:
    Chain &chain_;
    const std::lock_guard<std::mutex> lock_;
  };

  explicit Chain(Device &owner) : device(owner) {}

  bool can_continue_from(size_t index);
  /// What another chain must wait for to follow that entry. Null if it is done already, and nothing
  /// if only the host can wait for it.
  Result<std::optional<std::shared_ptr<QueueMark>>> mark_after(size_t index);

  /// Stands for the chain in messages.
  Construct last_construct();
  /// Waits for the oldest tasks, drops their holds, and adds them to `done`. One thread calls it at
  /// a time. If `closes`, nothing more is expected, which may spare an event. True at the chain's
  /// end.
  Result<bool> advance(bool closes, std::vector<TargetTask *> &done);

  Device &device;

  /// The scheduler's notes, under its lock.
  Siblings *siblings = nullptr;
  bool is_attended = false;
  bool is_urgent = false;
  bool has_grown = true;

private:
  bool is_open() const;
  Status mark_last();

  std::mutex mutex_;
  Queue *queue_ = nullptr;
  std::deque<Entry> entries_;
  size_t done_ = 0;
  bool is_closed_ = false;
};

} // namespace davit
