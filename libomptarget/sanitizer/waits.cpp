// Follows which `nowait` constructs the program has waited for.
#include "libomptarget/sanitizer/tracker.h"

namespace davit::sanitizer {

void Tracker::note_target_task(const HostTask *closure, std::span<const Dependence> dependences,
                               bool sees_host_tasks) {
  const Lock lock(*this);
  if (!sees_host_tasks || pending_.size() >= kMostRemembered)
    return pending_.clear();
  pending_.add(closure, dependences);
  has_unawaited_ = true;
}

void Tracker::note_host_task(std::span<const Dependence> dependences) {
  if (!has_unawaited_.load(std::memory_order_acquire))
    return;
  const Lock lock(*this);
  pending_.remove_predecessors(dependences);
}

void Tracker::await(std::span<const Dependence> dependences) {
  if (!has_unawaited_.load(std::memory_order_acquire))
    return;
  const Lock lock(*this);
  pending_.remove_predecessors(dependences);
  forget_awaited();
}

void Tracker::synchronise() {
  if (!has_unawaited_.load(std::memory_order_acquire))
    return;
  const Lock lock(*this);
  pending_.clear();
  forget_awaited();
}

void Tracker::forget_awaited() {
  std::erase_if(unawaited_, [&](const Unawaited &copy) {
    if (copy.construct || copy.is_premature || pending_.contains(copy.task))
      return false;
    for (uint8_t &flags : host_shadow::of(copy.begin, copy.bytes))
      flags &= ~host_shadow::kAsk;
    return true;
  });
  std::erase_if(unawaited_results_,
                [&](const auto &entry) { return !pending_.contains(entry.second.task); });
  for (auto &[block, result] : unawaited_results_)
    result.has_outlasted_wait = true;
  has_unawaited_ = !unawaited_.empty() || pending_.size() > 0;
}

} // namespace davit::sanitizer
