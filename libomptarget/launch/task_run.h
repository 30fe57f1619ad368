// One call of a target task's routine, as the construct inside it meets it.
//
// The routine is first called when the task could be queued behind its predecessors. If its
// construct would have to wait for anything, it is put off instead and does nothing. The routine is
// then called again, once the predecessors have finished, by a thread that may wait.
#pragma once

#include "libomptarget/launch/chain.h"

#include <absl/functional/function_ref.h>

namespace davit {

struct TaskRun {
  enum class Outcome : uint8_t { RanOnHost, Finished, Queued, PutOff };
  struct Predecessor {
    ChainPosition position;
    bool is_superseded;
  };

  /// That of this thread's routine, which only the first caller gets. Null outside a target task.
  static TaskRun *take();
  /// Calls the routine within the task that this thread is in.
  void call();
  /// Calls it within a task of its own, since it may set control variables.
  void call_in_own_task(const TaskControls *controls);
  /// For a routine that has no construct: false if it is to return, and be called again.
  bool can_wait();

  /// Queues a region or an update without waiting for the device, if that can be done. `enqueue`
  /// gives the work to the environment's queue.
  Result<bool> try_queue(Construct &construct, const MapArrays &arrays, MappingPolicy policy,
                         absl::FunctionRef<Status(DataEnvironment &)> enqueue);

  TargetTask &task; ///< Which ends with the construct.
  TaskRoutine routine = task.routine;
  HostTask *closure = task.closure;
  bool joins = false; ///< The task is an earlier one, whose chain the construct must continue.
  bool only_copies_privates = false; ///< The construct is put off, whatever it is.
  bool may_wait = false;
  bool may_use_host = false; ///< This thread is in no team.
  absl::InlinedVector<Predecessor, 2> predecessors;

  Outcome outcome = Outcome::RanOnHost;
  bool needs_worker = false;
  bool may_write_host = false; ///< Of the predecessors, and then of the task as well.
  bool can_be_followed = false;
  ChainPosition position;
};

/// Whether this thread is inside the routine of a target task.
bool runs_target_task();
TaskControls current_controls();
/// After a barrier, libomp waits for detached tasks again only once it has seen a new one.
void expect_detached_tasks();

} // namespace davit
