// Takes each target task from its creation to its end: who calls its routine and when, who waits
// for its chain, and who tells libomp. docs/architecture.md, "Deferred work", has the outline.
#pragma once

#include "libomptarget/launch/task_run.h"
#include "libomptarget/launch/workers.h"

#include <array>
#include <atomic>

namespace davit {

/// One lock guards all of it. No driver, libomp or program code is called with that lock.
class Scheduler final : Workers::Client {
public:
  /// Runs `work` inside a Gate, with the construct's device in use. A failure ends the program.
  using DeviceCall = void (*)(const Construct &construct, absl::FunctionRef<Status()> work);

  /// Never freed.
  static Scheduler &get();
  /// False if no worker can be started.
  bool start(DeviceCall device_call);

  // A task's life, in order.

  /// Queues a construct as a further part of the task before it, if that has the same dependences
  /// and no successor yet, so that nothing can tell their ends apart. False if it did nothing.
  bool join(const void *parent, HostTask *closure, TaskRoutine routine,
            std::span<const Dependence> dependences);
  struct Added {
    TargetTask &task;
    DependenceList doubtful; ///< See DependenceTable::add.
  };
  Added add(const void *parent, HostTask *closure, TaskRoutine routine, bool offloads,
            std::span<const Dependence> dependences);
  /// No task of the host is before it any more. The thread is in a task that the parent made for
  /// it.
  void open(TargetTask &task, void *completion, bool is_cancelled);
  /// For a task that has no completion event.
  void wait_for(TargetTask &task);
  /// libomp is completing the task.
  void retire(TargetTask &task);

  /// Null if the task should not be queued, as there are enough chains.
  std::shared_ptr<Chain> chain_for(const TargetTask &task, Device &device);

  // What else a parent task does. None of these need be called unless it `may_have_children`.

  bool may_have_children(const void *parent) const {
    return parents_[bucket_of(parent)].load(std::memory_order_relaxed) != 0;
  }
  void add_host_task(const void *parent, std::span<const Dependence> dependences);
  void begin_task_group(const void *parent);
  /// These come before libomp's own wait, which would spin, and leave to it what they cannot do.
  /// Unless it `may_block`, the thread has other tasks to run, so workers take over.
  void wait_for_children(const void *parent, bool may_block);
  void wait_for_task_group(const void *parent, bool may_block);
  void wait_for_dependences(const void *parent, std::span<const Dependence> dependences,
                            bool may_block);

  /// For when tasks of the host may have been made unseen.
  void forget_dependences();
  /// For when a library may have been replaced by another at the same address.
  void forget_routines();
  /// For a binary with `thread_limit` clauses, whose routines change the task that they run in.
  void expect_thread_limits() { sets_thread_limits_ = true; }

  // The end of a thread or of the process.

  enum class Whose : uint8_t { ThisThread, AllThreads };
  enum class Drained : uint8_t { All, AllButBlocked, NotInTime };
  /// Finishes what can be finished. If `is_limited`, it gives up when no task ends within the
  /// timeout. `parent` is this thread's current task, or null if it may not enter libomp.
  Drained drain(Whose whose, const void *parent, bool is_limited);
  bool has_tasks_of_this_thread();
  /// False if some are still busy after the timeout.
  bool stop_workers();

private:
  using Lock = Workers::Lock;
  using Stage = TargetTask::Stage;
  enum class Caller : uint8_t { Creator, Waiter, Worker };
  /// A routine that is not on record may be of any kind.
  enum class RoutineKind : uint8_t {
    ForHost, ///< It never calls the runtime, as with `target if(false)`.
    Offloads,
    MayHavePrivates ///< It offloads, and is called at each task's creation to copy them.
  };
  class Use;

  Scheduler() = default;
  static size_t bucket_of(const void *parent) {
    return (reinterpret_cast<uintptr_t>(parent) * 0x9e37'79b9'7f4a'7c15) >> 56;
  }
  static const void *this_thread();

  Siblings *find(const void *parent);
  void release(Siblings &siblings);
  void set_stage(TargetTask &task, Stage stage);
  bool is_known_to_offload(TaskRoutine routine) const;
  void learn(const TaskRun &run);
  bool can_start(const TargetTask &task) const;
  void review(TargetTask &task);
  void run(Lock &lock, TargetTask &task, Caller caller);
  void note_queued(TargetTask &task, TaskRun &run);
  void leave_device(TargetTask &task);
  void finish(TargetTask &task);
  void advance(Lock &lock, std::shared_ptr<Chain> chain, bool closes);
  void announce(Lock &lock, Siblings &siblings);
  void note_progress();

  bool work(Lock &lock) override;
  bool tick() override;
  TargetTask *next_job() const;
  std::shared_ptr<Chain> next_chain() const;
  void delegate();
  void hurry(Siblings &siblings);

  void collect(Lock &lock, Siblings &siblings);
  bool await(Lock &lock, Siblings &siblings, uint64_t number, bool is_parent);
  template <class Next> void await_each(const void *parent, bool may_block, Next next);

  std::mutex mutex_;
  std::condition_variable progressed_;
  std::atomic<uint64_t> progress_ = 0;
  Workers workers_{mutex_, *this};
  DeviceCall device_call_ = nullptr;
  std::atomic<bool> sets_thread_limits_ = false;

  absl::btree_map<const void *, std::unique_ptr<Siblings>> siblings_;
  std::array<std::atomic<uint32_t>, 256> parents_{};
  absl::btree_map<uint64_t, TargetTask *> ready_;
  std::vector<std::shared_ptr<Chain>> chains_;
  absl::btree_set<Siblings *> to_announce_;
  absl::btree_map<TaskRoutine, RoutineKind> routines_;
  std::vector<std::unique_ptr<TargetTask>> spare_tasks_;
  std::vector<std::unique_ptr<Siblings>> spare_siblings_;

  uint64_t next_number_ = 0;
  size_t jobs_running_ = 0;
  size_t chains_shared_ = 0;
  /// Guesses, from last time, that the program is about to wait and will do the work itself.
  bool leaves_jobs_ = true;
  bool leaves_chains_ = true;
  uint64_t last_roused_ns_ = 0; ///< When a new task last had a worker woken for it.
};

/// Keeps the siblings in being while the lock is let go. It ends with the lock held.
class Scheduler::Use {
public:
  Use(Scheduler &scheduler, Siblings &siblings) : scheduler_(scheduler), siblings_(siblings) {
    ++siblings.users;
  }
  Use(const Use &) = delete;
  ~Use() { scheduler_.release(siblings_); }

private:
  Scheduler &scheduler_;
  Siblings &siblings_;
};

} // namespace davit
