#include "test/drivers/level_zero_sim/timeline.h"

#include "test/drivers/level_zero_sim/executor.h"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <set>

namespace ze_sim {
namespace {

constexpr std::chrono::milliseconds kDelay{1};

std::set<Timeline *> &timelines() {
  static auto &instance = *new std::set<Timeline *>;
  return instance;
}

/// How many commands that are not known to be finished refer to each object.
std::map<const Object *, size_t> &references() {
  static auto &instance = *new std::map<const Object *, size_t>;
  return instance;
}

bool overlap(Bytes first, Bytes second) {
  return !first.empty() && !second.empty() && first.data() < second.data() + second.size() &&
         second.data() < first.data() + first.size();
}

/// A 32-bit counter that first wraps a millisecond after the first command.
uint64_t ticks_now() {
  using Ticks = std::chrono::duration<int64_t, std::ratio<1, kTicksPerSecond>>;
  static const auto wrap = std::chrono::steady_clock::now() + std::chrono::milliseconds(1);
  return static_cast<uint32_t>(
      std::chrono::duration_cast<Ticks>(std::chrono::steady_clock::now() - wrap).count());
}

} // namespace

void Command::follow(const Command &earlier) {
  const auto add = [&](const std::shared_ptr<Timeline> &other, uint64_t last) {
    if (last > other->observed_)
      after[other] = std::max(after[other], last);
  };
  add(earlier.timeline, earlier.number);
  for (const auto &[other, last] : earlier.after)
    add(other, last);
}

void Command::finish(Lock &lock) const { timeline->run_through(lock, number); }

void Command::hurry() const {
  timeline->hurried_ = std::max(timeline->hurried_, number);
  timeline->work_.notify_one();
}

bool Command::has_finished() const { return timeline->finished_ >= number; }

void Command::observe() const {
  for (const auto &[other, last] : after)
    other->observe_through(last);
  timeline->observe_through(number);
}

std::shared_ptr<Timeline> Timeline::start() {
  auto timeline = std::make_shared<Timeline>();
  timelines().insert(timeline.get());
  timeline->worker_ = std::thread(&Timeline::run_in_background, timeline.get());
  return timeline;
}

void Timeline::stop(Lock &lock) {
  require(unobserved_.empty() || device_is_lost(),
          "a command list is destroyed before the host knows that its commands have finished");
  is_stopping_ = true;
  work_.notify_one();
  lock.unlock();
  worker_.join();
  lock.lock();
  run_through(lock, appended());
  observe_through(appended());
  timelines().erase(this);
}

void Timeline::append(const std::shared_ptr<Command> &command) {
  for (Timeline *other : timelines()) {
    const auto known = command->after.find(other->shared_from_this());
    const uint64_t ordered = known == command->after.end() ? 0 : known->second;
    for (auto earlier = other->unobserved_.rbegin();
         earlier != other->unobserved_.rend() && (*earlier)->number > ordered; ++earlier) {
      require(other != this, "two commands of a list may overlap: no event or barrier orders them");
      require(!overlap(command->writes, (*earlier)->writes) &&
                  !overlap(command->writes, (*earlier)->reads) &&
                  !overlap(command->reads, (*earlier)->writes),
              "commands of two lists race for the same memory: no event orders them");
    }
  }
  command->timeline = shared_from_this();
  command->number = appended() + 1;
  for (const Object *object : command->objects)
    ++references()[object];
  unobserved_.push_back(command);
  work_.notify_one();
}

void Timeline::run_through(Lock &lock, uint64_t number) {
  while (finished_ < number) {
    if (is_running_) {
      progress_.wait(lock);
      continue;
    }
    is_running_ = true;
    const std::shared_ptr<Command> command = unobserved_[finished_ - observed_];
    for (const auto &[other, last] : command->after)
      other->run_through(lock, last);
    if (const auto &[other, last] = command->ahead_on_engine; other)
      other->run_through(lock, last);
    lock.unlock();
    const uint64_t start = ticks_now();
    if (command->action && !device_is_lost())
      command->action();
    const uint64_t end = ticks_now();
    lock.lock();
    command->start_ticks = start;
    command->end_ticks = end;
    ++finished_;
    is_running_ = false;
    progress_.notify_all();
  }
}

void Timeline::observe_through(uint64_t number) {
  for (; observed_ < number; ++observed_) {
    for (const Object *object : unobserved_.front()->objects)
      if (--references()[object] == 0)
        references().erase(object);
    unobserved_.pop_front();
  }
}

void Timeline::run_in_background() {
  sigset_t signals;
  sigfillset(&signals);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  Lock lock = lock_driver();
  while (true) {
    work_.wait(lock, [&] { return is_stopping_ || finished_ < appended(); });
    const uint64_t due = appended();
    const bool early =
        work_.wait_for(lock, kDelay, [&] { return is_stopping_ || finished_ < hurried_; });
    if (is_stopping_)
      return;
    run_through(lock, early ? hurried_ : due);
  }
}

void require_unused(const Object &object, const char *action) {
  require(!references().contains(&object) || device_is_lost(),
          "%s before the host knows that the commands which use it have finished", action);
}

void require_unused(Bytes memory) {
  for (const Timeline *timeline : timelines())
    for (const auto &command : timeline->unobserved_)
      require(device_is_lost() ||
                  (!overlap(memory, command->reads) && !overlap(memory, command->writes)),
              "memory is freed before the host knows that a copy or fill of it has finished");
}

} // namespace ze_sim
