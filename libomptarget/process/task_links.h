// Lets a `nowait` region leave its kernel running for the next one to wait for, so that a chain of
// dependent regions follows each other on the device instead of through the host.
//
// libomp then counts the first task as complete too early. That is safe only if nobody can tell:
// its one successor is a target task that writes every dependence of the first, so that whatever
// waits for the first, now or later, waits for the second too.
#pragma once

#include "libomptarget/support/host_openmp.h"

#include <array>
#include <atomic>
#include <span>

namespace davit {

/// The base of the work that a task leaves to its heir, which only `TaskLinks::settle` understands.
struct Inheritance {};

/// What Davit keeps behind each target task that it supervises.
class TaskLinks {
public:
  /// Runs the task's own routine, and then settles any inheritance that the routine did not take.
  int32_t run(HostTask *task, int32_t thread, int32_t (*routine)(int32_t, HostTask *));
  void note_dependences(std::span<const Dependence> dependences);

  /// Of the target task that this thread is running; null if there is none.
  static TaskLinks *running();
  /// The task that may be left this one's work, if there is one yet.
  TaskLinks *claim_heir() const;

  void settle_inheritance();

  Inheritance *inheritance = nullptr;
  void (*settle)(Inheritance *) = nullptr;

private:
  bool supersedes(const TaskLinks &earlier) const;

  HostTask *task_ = nullptr;
  std::atomic<bool> claimed_ = false; ///< Of several predecessors, only one may leave it work.
  /// A task with more than these has none noted, and is not chained.
  std::array<Dependence, 6> dependences_{};
  size_t count_ = 0;
};

} // namespace davit
