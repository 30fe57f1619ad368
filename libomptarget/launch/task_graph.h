// Target tasks, and the dependences among those that have one parent.
//
// libomp orders all tasks, but only by their completion. Davit keeps a graph of its own tasks
// beside that, so that one can be queued on a device while those before it are still running.
#pragma once

#include "libomptarget/launch/private_copies.h"
#include "libomptarget/support/host_openmp.h"

#include <absl/container/btree_map.h>
#include <absl/container/btree_set.h>
#include <absl/container/inlined_vector.h>

#include <deque>
#include <memory>
#include <span>
#include <vector>

namespace davit {

class Chain;
struct Siblings;

struct ChainPosition {
  std::shared_ptr<Chain> chain;
  size_t index = 0;
};

/// The control variables that a task takes along to another thread.
struct TaskControls {
  int default_device = 0;
  int threads = 0;
  int active_levels = 0;
};

struct TargetTask {
  enum class Stage : uint8_t {
    Blocked, ///< libomp has not yet said that the host's tasks before it are complete.
    Waiting, ///< For target tasks before it.
    Ready,
    Running, ///< A thread is in its routine.
    Queued,  ///< A device has its work.
    Finished
  };
  struct Access {
    intptr_t address;
    bool writes;
  };
  struct Successor {
    TargetTask *task;
    size_t slot; ///< Among that task's predecessors.
  };

  /// Whether any task that waits for `earlier`, by a dependence, must wait for this one too.
  bool supersedes(const TargetTask &earlier) const;

  Siblings *siblings = nullptr;
  uint64_t number = 0; ///< Grows in the order of creation.
  Stage stage = Stage::Blocked;

  HostTask *closure = nullptr;
  TaskRoutine routine = nullptr; ///< Null if the task is cancelled.
  TaskControls controls;
  PrivateCopies privates;
  /// The event that tells libomp of its end. Null if a thread of the team waits for it instead.
  void *completion = nullptr;

  absl::InlinedVector<Access, 4> accesses;
  absl::InlinedVector<TargetTask *, 2> predecessors; ///< Each becomes null when it finishes.
  absl::InlinedVector<Successor, 2> successors;
  uint32_t unfinished_predecessors = 0;
  uint32_t obstacles = 0; ///< Those of them that nothing can be queued behind, or not yet.

  bool was_put_off = false;  ///< It cannot be queued behind its predecessors.
  bool needs_worker = false; ///< It runs on the host, where it must not join a team.
  bool can_be_followed = false;
  bool may_write_host = false; ///< While it is queued; also through its predecessors.
  /// Its constructs that are in a chain or on their way there: its own, and any that joined it.
  uint32_t on_device = 0;
  ChainPosition position;
};

using DependenceList = absl::InlinedVector<Dependence, 8>;

/// Which of one parent's target tasks last used each address.
class DependenceTable {
public:
  /// Links a new task to its predecessors. Returns the dependences by which a task of the host may
  /// come before it, and about which libomp must therefore be asked.
  DependenceList add(TargetTask &task, std::span<const Dependence> dependences);
  void remove(TargetTask &task);
  /// The task that has exactly these dependences, and is the last to write one of them; or null.
  TargetTask *last_with(std::span<const Dependence> dependences) const;
  /// For a sibling that only libomp orders.
  void add_foreign(std::span<const Dependence> dependences);
  void clear();

  /// Notes, for the whole process, that the host's tasks use these addresses.
  static void note_host_addresses(std::span<const Dependence> dependences);
  static void suspect_all_addresses();

private:
  struct Writer {
    TargetTask *task;
    bool read_by_host = false;
  };

  template <class Visit> void take_readers(intptr_t address, Visit visit);

  absl::btree_map<intptr_t, Writer> writers_;
  absl::btree_set<std::pair<intptr_t, TargetTask *>> readers_;
};

/// The target tasks of one parent task. It exists while libomp counts any of them as incomplete.
struct Siblings {
  /// Code that runs on the host may have a barrier. On a thread of the program's, libomp would then
  /// lose track of that thread's other detached tasks.
  bool has_only_one() const {
    return unfinished.size() == 1 && unannounced.empty() && announced.empty();
  }

  const void *parent = nullptr;
  const void *thread = nullptr; ///< Stands for the thread that made the first.
  DependenceTable table;
  absl::btree_map<uint64_t, TargetTask *> unfinished;
  std::deque<TargetTask *> unannounced; ///< Finished, which libomp does not know yet.
  std::vector<TargetTask *> announced;  ///< libomp knows, and has yet to complete them.
  std::vector<uint64_t> task_groups;    ///< For each open one, the least number in it.

  size_t users = 0; ///< Its tasks, and the threads that work on it without the lock.
  size_t blocked = 0;
  size_t active = 0; ///< Ready, Running or Queued.
  size_t queued = 0;
  size_t sleepers = 0;             ///< Threads of the team that wait, and will announce.
  const void *announcer = nullptr; ///< The thread that is doing so.
  bool has_host_tasks = false;     ///< With dependences, which may be waiting for these.
  bool is_urgent = false;          ///< Its chains get a worker at once.
};

} // namespace davit
