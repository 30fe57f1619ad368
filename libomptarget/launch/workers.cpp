#include "libomptarget/launch/workers.h"

#include "libomptarget/lifecycle/threads.h"

#include <chrono>
#include <utility>

namespace davit {
namespace {

constexpr size_t kMostWorkers = 32;
constexpr std::chrono::microseconds kTick(100);
/// For how long ticks go on with nothing to watch, so that a loop of regions wakes nobody.
constexpr size_t kIdleTicks = 50;

} // namespace

void Workers::add() {
  const auto body = [](void *self) -> void * {
    static_cast<Workers *>(self)->serve();
    return nullptr;
  };
  pthread_t thread{};
  is_rousing_ = threads_.size() < kMostWorkers && !is_stopping_ &&
                lifecycle::start_service_thread(thread, "davit-nowait", body, this);
  if (is_rousing_)
    threads_.push_back(thread);
}

bool Workers::start() {
  if (threads_.empty())
    add();
  return !threads_.empty();
}

void Workers::rouse() {
  if (std::exchange(is_rousing_, true))
    return;
  idle_ > 0 ? roused_.notify_one() : add();
}

void Workers::watch() {
  ticks_left_ = kIdleTicks;
  if (!is_ticking_)
    rouse();
}

void Workers::serve() {
  Lock lock(mutex_);
  for (is_rousing_ = false;; is_rousing_ = false) {
    while (client_.work(lock)) {
    }
    if (is_stopping_)
      return;
    ++idle_;
    if (is_ticking_ || ticks_left_ == 0) {
      roused_.wait(lock);
    } else {
      is_ticking_ = true;
      if (roused_.wait_for(lock, kTick) == std::cv_status::timeout)
        ticks_left_ = client_.tick() ? kIdleTicks : ticks_left_ - 1;
      is_ticking_ = false;
    }
    --idle_;
  }
}

void Workers::stop() {
  is_stopping_ = true;
  roused_.notify_all();
}

bool Workers::join_ended() {
  const std::lock_guard lock(mutex_);
  std::erase_if(threads_,
                [](pthread_t thread) { return pthread_tryjoin_np(thread, nullptr) == 0; });
  return threads_.empty();
}

} // namespace davit
