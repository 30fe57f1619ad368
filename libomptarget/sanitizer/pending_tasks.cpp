#include "libomptarget/sanitizer/pending_tasks.h"

#include <algorithm>

namespace davit::sanitizer {
namespace {

/// The dependences of some later tasks.
class Successors {
public:
  void add(std::span<const Dependence> dependences) {
    for (const Dependence &dependence : dependences) {
      only_read_.try_emplace(dependence.address, true).first->second &=
          dependence.kind == Dependence::kIn;
      has_all_memory_ |= dependence.is_all_memory();
    }
  }

  bool follow(const Dependence &earlier) const {
    if (has_all_memory_ || earlier.is_all_memory())
      return !only_read_.empty();
    const auto use = only_read_.find(earlier.address);
    return use != only_read_.end() && !(use->second && earlier.kind == Dependence::kIn);
  }

private:
  std::map<intptr_t, bool> only_read_; ///< By address.
  bool has_all_memory_ = false;
};

} // namespace

void PendingTasks::add(const HostTask *closure, std::span<const Dependence> dependences) {
  // libomp has given it the memory of one that has finished.
  if (const Number earlier = number_of(closure))
    tasks_[earlier].closure = nullptr;
  tasks_[++last_] = {closure, {dependences.begin(), dependences.end()}};
}

void PendingTasks::remove_predecessors(std::span<const Dependence> dependences) {
  if (dependences.empty())
    return;
  Successors successors;
  successors.add(dependences);
  for (auto task = tasks_.end(); task != tasks_.begin();) {
    const std::vector<Dependence> &own = (--task)->second.dependences;
    if (std::ranges::none_of(own, [&](const Dependence &one) { return successors.follow(one); }))
      continue;
    successors.add(own);
    task = tasks_.erase(task);
  }
}

PendingTasks::Number PendingTasks::number_of(const HostTask *closure) const {
  const auto task =
      std::ranges::find(tasks_, closure, [](const auto &entry) { return entry.second.closure; });
  return closure && task != tasks_.end() ? task->first : 0;
}

} // namespace davit::sanitizer
