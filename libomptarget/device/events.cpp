#include "libomptarget/device/events.h"

#include <algorithm>
#include <array>
#include <mutex>

namespace davit {
namespace {

// One for each kind of observer. Only ever appended to, so that it is read without a lock.
constinit std::array<Observer *, 16> subscribers{};
constinit std::atomic<size_t> subscriber_count = 0;
constinit std::mutex subscribing;

} // namespace

const char *Construct::title() const {
  constexpr std::array kTitles = {"target", "target enter data", "target exit data",
                                  "target update"};
  return kind == Kind::Routine ? routine : kTitles[static_cast<size_t>(kind)];
}

const char *Operation::title() const {
  constexpr std::array kTitles = {"allocate",  "free",    "associate",        "disassociate",
                                  "to device", "to host", "device to device", "kernel"};
  return kTitles[static_cast<size_t>(kind)];
}

std::span<Observer *const> events::detail::observers() {
  return {subscribers.data(), subscriber_count.load(std::memory_order_acquire)};
}

void events::subscribe(Observer &observer) {
  const std::lock_guard lock(subscribing);
  if (std::ranges::count(detail::observers(), &observer) > 0)
    return;
  subscribers[subscriber_count] = &observer;
  ++subscriber_count;
  detail::active = true;
}

void events::require(const Needs &needs) {
  detail::needs.timing |= needs.timing;
  detail::needs.synchronous |= needs.synchronous;
  detail::needs.sanitizes |= needs.sanitizes;
  detail::needs.guard_bytes = std::max(detail::needs.guard_bytes, needs.guard_bytes);
}

} // namespace davit
