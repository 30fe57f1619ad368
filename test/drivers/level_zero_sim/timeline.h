// The order of commands: what is known to come before what, and when each one really runs.
//
// Checks use only what the program has established through events and barriers, so they do not
// depend on timing. Execution is as late as allowed: when the host asks about a command, or after a
// delay. So a missing dependency that no check can see, such as a kernel's, gives a wrong answer.
#pragma once

#include "test/drivers/level_zero_sim/objects.h"

#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <thread>

namespace ze_sim {

using Bytes = std::span<const char>;

struct Command {
  bool is_barrier = false;
  Bytes reads;
  Bytes writes;
  /// Its events, and its kernel.
  std::vector<const Object *> objects;
  /// Runs without the lock.
  std::function<void()> action;

  std::shared_ptr<Timeline> timeline;
  uint64_t number = 0; ///< From 1, within its timeline.
  /// For each timeline, the last command that this one is ordered after.
  std::map<std::shared_ptr<Timeline>, uint64_t> after;
  /// The one before it on an engine that lists share. It runs first, but programs cannot count on
  /// it.
  Position ahead_on_engine;
  uint64_t start_ticks = 0;
  uint64_t end_ticks = 0;

  /// Orders this command after `earlier`, and after all that that one follows.
  void follow(const Command &earlier);
  /// Runs it, and whatever must come first.
  void finish(Lock &lock) const;
  /// Has it run in the background without the delay, for a host that is polling.
  void hurry() const;
  bool has_finished() const;
  /// Notes that the host has learned that it finished.
  void observe() const;
};

/// The commands of one list. Each must be ordered after the one before.
class Timeline : public std::enable_shared_from_this<Timeline> {
public:
  static std::shared_ptr<Timeline> start();
  void stop(Lock &lock);

  /// The last command, unless the host knows that it has finished.
  const Command *last() const { return unobserved_.empty() ? nullptr : unobserved_.back().get(); }
  /// Checks the command against all that are not known to be finished.
  void append(const std::shared_ptr<Command> &command);

private:
  friend Command;
  friend void require_unused(const Object &object, const char *action);
  friend void require_unused(Bytes memory);

  void run_through(Lock &lock, uint64_t number);
  void observe_through(uint64_t number);
  void run_in_background();
  uint64_t appended() const { return observed_ + unobserved_.size(); }

  std::deque<std::shared_ptr<Command>> unobserved_;
  uint64_t observed_ = 0;
  uint64_t finished_ = 0;
  uint64_t hurried_ = 0;
  bool is_running_ = false;
  bool is_stopping_ = false;
  std::condition_variable progress_;
  std::condition_variable work_;
  std::thread worker_;
};

/// No command that the host does not know to be finished may refer to these.
void require_unused(const Object &object, const char *action);
void require_unused(Bytes memory);

} // namespace ze_sim
