#include "test/drivers/hsa_sim/signals.h"

#include "test/drivers/hsa_sim/clock.h"

#include <algorithm>
#include <list>
#include <thread>

namespace davit::sim {
namespace {

/// A wait may end early, and here a long one always does, so that callers must loop.
constexpr Ticks kLongestWait{kTicksPerSecond / 20};

bool satisfies(hsa_signal_value_t value, hsa_signal_condition_t condition,
               hsa_signal_value_t compared) {
  switch (condition) {
  case HSA_SIGNAL_CONDITION_EQ:
    return value == compared;
  case HSA_SIGNAL_CONDITION_NE:
    return value != compared;
  case HSA_SIGNAL_CONDITION_LT:
    return value < compared;
  case HSA_SIGNAL_CONDITION_GTE:
    return value >= compared;
  }
  fatal("invalid signal condition %d", condition);
}

/// The callbacks of hsa_amd_signal_async_handler, and the one thread that runs them.
struct Handlers {
  struct Handler {
    std::shared_ptr<Signal> signal;
    hsa_signal_condition_t condition;
    hsa_signal_value_t compared;
    hsa_amd_signal_handler callback;
    void *argument;
  };

  void serve() {
    for (Lock lock = lock_runtime(); !stop;) {
      const auto due = std::ranges::find_if(waiting, [](const Handler &handler) {
        return satisfies(handler.signal->value, handler.condition, handler.compared);
      });
      if (due == waiting.end()) {
        changed.wait(lock);
        continue;
      }
      const hsa_signal_value_t value = due->signal->value;
      lock.unlock();
      const bool again = due->callback(value, due->argument);
      lock.lock();
      if (!again)
        waiting.erase(due);
    }
  }

  std::list<Handler> waiting;
  std::condition_variable changed;
  std::thread thread;
  bool stop = false;
};

std::shared_ptr<Signal> plain_signal(hsa_signal_t handle, const char *user = __builtin_FUNCTION()) {
  std::shared_ptr<Signal> signal = live<Signal>().at(handle.handle, user);
  if (signal->ring)
    fatal("%s on a doorbell", user);
  return signal;
}

} // namespace

void Signal::store(hsa_signal_value_t new_value) {
  if (ring) {
    ring(new_value);
    return;
  }
  value = new_value;
  changed.notify_all();
  immortal<Handlers>().changed.notify_one();
}

bool await_dependency(Lock &lock, hsa_signal_t handle, const bool &stop) {
  while (!stop) {
    const std::shared_ptr<Signal> signal = plain_signal(handle, "queued work");
    if (signal->value == 0)
      return true;
    signal->changed.wait_for(lock, kLongestWait);
  }
  return false;
}

void complete(hsa_signal_t handle, std::optional<uint64_t> start) {
  if (handle.handle == 0)
    return;
  const std::shared_ptr<Signal> signal = plain_signal(handle, "queued work");
  signal->times = start ? std::optional(std::pair(*start, ticks_now())) : std::nullopt;
  signal->store(signal->value - 1);
}

void shut_down_signals(Lock &lock, Leaks &leaks) {
  auto &handlers = immortal<Handlers>();
  if (handlers.thread.joinable()) {
    handlers.stop = true;
    handlers.changed.notify_one();
    lock.unlock();
    handlers.thread.join();
    lock.lock();
    handlers.stop = false;
    handlers.waiting.clear();
  }
  leaks.add<Signal>();
}

} // namespace davit::sim

using namespace davit::sim;

hsa_status_t hsa_signal_create(hsa_signal_value_t initial_value, uint32_t num_consumers,
                               const hsa_agent_t *consumers, hsa_signal_t *signal) {
  const Lock lock = enter();
  if (!signal || (num_consumers > 0 && !consumers))
    return HSA_STATUS_ERROR_INVALID_ARGUMENT;
  if (told_to_fail())
    return HSA_STATUS_ERROR_OUT_OF_RESOURCES;
  signal->handle = live<Signal>().add(std::make_shared<Signal>(initial_value));
  return HSA_STATUS_SUCCESS;
}

hsa_status_t hsa_amd_signal_create(hsa_signal_value_t initial_value, uint32_t num_consumers,
                                   const hsa_agent_t *consumers, uint64_t, hsa_signal_t *signal) {
  return hsa_signal_create(initial_value, num_consumers, consumers, signal);
}

hsa_status_t hsa_signal_destroy(hsa_signal_t signal) {
  const Lock lock = enter();
  plain_signal(signal);
  live<Signal>().remove(signal.handle);
  return HSA_STATUS_SUCCESS;
}

hsa_signal_value_t hsa_signal_load_scacquire(hsa_signal_t signal) {
  const Lock lock = enter();
  return plain_signal(signal)->value;
}

void hsa_signal_store_screlease(hsa_signal_t signal, hsa_signal_value_t value) {
  const Lock lock = enter();
  live<Signal>().at(signal.handle)->store(value);
}

void hsa_signal_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  hsa_signal_store_screlease(signal, value);
}

void hsa_signal_silent_store_relaxed(hsa_signal_t signal, hsa_signal_value_t value) {
  const Lock lock = enter();
  plain_signal(signal)->value = value;
}

void hsa_signal_subtract_screlease(hsa_signal_t signal, hsa_signal_value_t value) {
  const Lock lock = enter();
  const std::shared_ptr<Signal> target = plain_signal(signal);
  target->store(target->value - value);
}

hsa_signal_value_t hsa_signal_wait_scacquire(hsa_signal_t signal, hsa_signal_condition_t condition,
                                             hsa_signal_value_t compare_value,
                                             uint64_t timeout_hint, hsa_wait_state_t) {
  Lock lock = enter();
  const std::shared_ptr<Signal> target = plain_signal(signal);
  const std::chrono::nanoseconds timeout = std::min(Ticks(timeout_hint), kLongestWait);
  target->changed.wait_for(lock, timeout,
                           [&] { return satisfies(target->value, condition, compare_value); });
  return target->value;
}

hsa_status_t hsa_amd_signal_async_handler(hsa_signal_t signal, hsa_signal_condition_t cond,
                                          hsa_signal_value_t value, hsa_amd_signal_handler handler,
                                          void *arg) {
  const Lock lock = enter();
  auto &handlers = immortal<Handlers>();
  handlers.waiting.push_back({plain_signal(signal), cond, value, handler, arg});
  if (!handlers.thread.joinable())
    handlers.thread = std::thread(&Handlers::serve, &handlers);
  handlers.changed.notify_one();
  return HSA_STATUS_SUCCESS;
}

namespace {

template <class Times>
hsa_status_t answer_times(hsa_signal_t handle, Times *out, const char *call) {
  const Lock lock = enter(call);
  const std::shared_ptr<Signal> signal = plain_signal(handle, call);
  if (!signal->times || signal->value > 0)
    fatal("%s for work that is unfinished or was not profiled", call);
  return answer(out, Times{signal->times->first, signal->times->second});
}

} // namespace

hsa_status_t hsa_amd_profiling_get_dispatch_time(hsa_agent_t, hsa_signal_t signal,
                                                 hsa_amd_profiling_dispatch_time_t *time) {
  return answer_times(signal, time, __func__);
}

hsa_status_t hsa_amd_profiling_get_async_copy_time(hsa_signal_t signal,
                                                   hsa_amd_profiling_async_copy_time_t *time) {
  return answer_times(signal, time, __func__);
}
