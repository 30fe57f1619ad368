// The `nowait` constructs that the program has not waited for, though they may have finished.
#pragma once

#include "libomptarget/support/host_openmp.h"

#include <map>
#include <span>
#include <vector>

namespace davit::sanitizer {

/// Any two tasks are taken for siblings, so a wait may count for more of them than it should.
class PendingTasks {
public:
  using Number = uint64_t; ///< From 1.

  void add(const HostTask *closure, std::span<const Dependence> dependences);
  /// Removes those that a new task with these dependences would follow, also through others.
  void remove_predecessors(std::span<const Dependence> dependences);
  void clear() { tasks_.clear(); }

  /// 0 unless it is pending.
  Number number_of(const HostTask *closure) const;
  bool contains(Number number) const { return tasks_.contains(number); }
  size_t size() const { return tasks_.size(); }

private:
  struct Task {
    const HostTask *closure;
    std::vector<Dependence> dependences;
  };

  std::map<Number, Task> tasks_;
  Number last_ = 0;
};

} // namespace davit::sanitizer
