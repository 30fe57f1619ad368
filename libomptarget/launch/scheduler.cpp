// The stages of a task, and what workers do.
#include "libomptarget/launch/scheduler.h"

#include <algorithm>

namespace davit {
namespace {

/// As many constructs as workers run side by side, and as chains a parent has on one device.
constexpr size_t kWidth = 8;
/// Each has a queue, with its buffers.
constexpr size_t kMostChains = 64;
constexpr size_t kMostSpares = 1024;
/// libomp recurses through a chain of tasks whose ends it learns of together.
constexpr size_t kMostAnnounced = 128;

template <class T> std::unique_ptr<T> reuse(std::vector<std::unique_ptr<T>> &spares) {
  if (spares.empty())
    return std::make_unique<T>();
  std::unique_ptr<T> spare = std::move(spares.back());
  spares.pop_back();
  return spare;
}

template <class T> void keep(std::vector<std::unique_ptr<T>> &spares, std::unique_ptr<T> spare) {
  if (spares.size() < kMostSpares)
    spares.push_back(std::move(spare));
}

bool can_announce(const Siblings &siblings) {
  return !siblings.unannounced.empty() && siblings.announced.size() < kMostAnnounced &&
         !siblings.announcer;
}

} // namespace

Scheduler &Scheduler::get() {
  static Scheduler &scheduler = *new Scheduler;
  return scheduler;
}

const void *Scheduler::this_thread() {
  static constinit thread_local char mark = 0;
  return &mark;
}

bool Scheduler::start(DeviceCall device_call) {
  const Lock lock(mutex_);
  if (!device_call_)
    device_call_ = device_call;
  return workers_.start();
}

Siblings *Scheduler::find(const void *parent) {
  const auto found = siblings_.find(parent);
  return found == siblings_.end() ? nullptr : found->second.get();
}

void Scheduler::release(Siblings &siblings) {
  if (--siblings.users > 0)
    return;
  --parents_[bucket_of(siblings.parent)];
  to_announce_.erase(&siblings);
  siblings.task_groups.clear();
  siblings.has_host_tasks = false;
  keep(spare_siblings_, std::move(siblings_.extract(siblings.parent).mapped()));
}

bool Scheduler::join(const void *parent, HostTask *closure, TaskRoutine routine,
                     std::span<const Dependence> dependences) {
  if (dependences.empty() || !may_have_children(parent))
    return false;
  Lock lock(mutex_);
  Siblings *siblings = find(parent);
  TargetTask *task =
      siblings && !siblings->has_host_tasks ? siblings->table.last_with(dependences) : nullptr;
  if (!task || task->stage != Stage::Queued || !task->can_be_followed || task->on_device == 0 ||
      !task->successors.empty() || siblings->blocked > 0 || !is_known_to_offload(routine) ||
      (!siblings->task_groups.empty() && siblings->task_groups.back() > task->number))
    return false;

  const Use use(*this, *siblings);
  // One for the construct, and one that keeps the task from ending before this call does.
  task->on_device += 2;
  TaskRun run{.task = *task, .routine = routine, .closure = closure, .joins = true};
  run.predecessors.push_back({task->position, true});
  run.may_write_host = task->may_write_host;
  lock.unlock();
  run.call_in_own_task(nullptr);
  lock.lock();
  const bool is_queued = run.outcome == TaskRun::Outcome::Queued;
  if (is_queued) {
    task->position.index = run.position.index;
    task->position.chain->has_grown = true;
    task->may_write_host = run.may_write_host;
    task->can_be_followed = run.can_be_followed;
  } else {
    --task->on_device;
  }
  leave_device(*task);
  if (task->stage == Stage::Finished)
    announce(lock, *siblings);
  return is_queued;
}

Scheduler::Added Scheduler::add(const void *parent, HostTask *closure, TaskRoutine routine,
                                bool offloads, std::span<const Dependence> dependences) {
  const TaskControls controls = current_controls();
  Lock lock(mutex_);
  std::unique_ptr<Siblings> &slot = siblings_[parent];
  if (!slot) {
    slot = reuse(spare_siblings_);
    slot->parent = parent;
    slot->thread = this_thread();
    slot->is_urgent = !leaves_chains_;
    ++parents_[bucket_of(parent)];
  }
  Siblings &siblings = *slot;
  ++siblings.users;
  collect(lock, siblings);

  TargetTask &task = *reuse(spare_tasks_).release();
  task.siblings = &siblings;
  task.number = next_number_++;
  task.closure = closure;
  task.routine = routine;
  task.controls = controls;
  ++siblings.blocked;
  siblings.unfinished.emplace_hint(siblings.unfinished.end(), task.number, &task);
  DependenceList doubtful = siblings.table.add(task, dependences);
  if (!doubtful.empty())
    hurry(siblings);

  auto known = offloads ? routines_.try_emplace(routine, RoutineKind::MayHavePrivates).first
                        : routines_.find(routine);
  if (known != routines_.end() && known->second == RoutineKind::MayHavePrivates) {
    TaskRun run{.task = task, .only_copies_privates = true};
    lock.unlock();
    run.call_in_own_task(nullptr);
    lock.lock();
    learn(run);
  }
  return {task, std::move(doubtful)};
}

void Scheduler::open(TargetTask &task, void *completion, bool is_cancelled) {
  const bool is_in_team = omp_get_level() > 0;
  Lock lock(mutex_);
  Siblings &siblings = *task.siblings;
  const Use use(*this, siblings);
  task.completion = completion;
  if (is_cancelled)
    task.routine = nullptr;
  set_stage(task, Stage::Waiting);
  // Only its first call shows whether a routine is for the host, where it must not join a team.
  const bool may_try =
      is_known_to_offload(task.routine) ||
      (!is_in_team && siblings.has_only_one() && !routines_.contains(task.routine));
  if (may_try && can_start(task))
    run(lock, task, Caller::Creator);
  review(task);
  if (task.stage == Stage::Waiting && !leaves_jobs_)
    hurry(siblings);
  if (!leaves_jobs_ && task.stage == Stage::Ready)
    last_roused_ns_ = lifecycle::monotonic_ns();
  if (leaves_jobs_ && next_job() == &task && siblings.sleepers == 0)
    workers_.watch();
  else
    delegate();
  if (task.stage == Stage::Finished)
    announce(lock, siblings);
}

void Scheduler::retire(TargetTask &task) {
  const Lock lock(mutex_);
  Siblings &siblings = *task.siblings;
  siblings.table.remove(task);
  std::erase(siblings.announced, &task);
  if (siblings.announced.empty() && can_announce(siblings)) {
    to_announce_.insert(&siblings);
    workers_.rouse();
  }
  task = {};
  keep(spare_tasks_, std::unique_ptr<TargetTask>(&task));
  release(siblings);
}

void Scheduler::add_host_task(const void *parent, std::span<const Dependence> dependences) {
  Lock lock(mutex_);
  if (Siblings *siblings = find(parent)) {
    const Use use(*this, *siblings);
    collect(lock, *siblings);
    siblings->table.add_foreign(dependences);
    siblings->has_host_tasks = true;
    hurry(*siblings);
  }
}

void Scheduler::forget_dependences() {
  const Lock lock(mutex_);
  for (const auto &[parent, siblings] : siblings_) {
    siblings->table.clear();
    siblings->has_host_tasks = true;
  }
}

void Scheduler::forget_routines() {
  const Lock lock(mutex_);
  routines_.clear();
}

void Scheduler::set_stage(TargetTask &task, Stage stage) {
  const auto count = [&](size_t change) {
    Siblings &siblings = *task.siblings;
    siblings.blocked += task.stage == Stage::Blocked ? change : 0;
    siblings.active += task.stage >= Stage::Ready && task.stage <= Stage::Queued ? change : 0;
    siblings.queued += task.stage == Stage::Queued ? change : 0;
  };
  count(-size_t{1});
  if (task.stage == Stage::Ready)
    ready_.erase(task.number);
  task.stage = stage;
  if (stage == Stage::Ready)
    ready_.emplace(task.number, &task);
  count(1);
}

bool Scheduler::is_known_to_offload(TaskRoutine routine) const {
  const auto known = routines_.find(routine);
  return known != routines_.end() && known->second != RoutineKind::ForHost;
}

void Scheduler::learn(const TaskRun &run) {
  routines_[run.task.routine] = run.outcome == TaskRun::Outcome::RanOnHost ? RoutineKind::ForHost
                                : run.task.privates.empty() ? RoutineKind::Offloads
                                                            : RoutineKind::MayHavePrivates;
}

bool Scheduler::can_start(const TargetTask &task) const {
  return task.unfinished_predecessors == 0 ||
         (task.obstacles == 0 && !task.was_put_off && is_known_to_offload(task.routine));
}

void Scheduler::review(TargetTask &task) {
  if (task.stage == Stage::Waiting && can_start(task))
    set_stage(task, Stage::Ready);
}

void Scheduler::run(Lock &lock, TargetTask &task, Caller caller) {
  // The routine may have been forgotten since the task became ready.
  if (!can_start(task))
    return set_stage(task, Stage::Waiting);
  set_stage(task, Stage::Running);
  task.on_device = 1;
  TaskRun run{.task = task,
              .may_wait = caller != Caller::Creator && task.unfinished_predecessors == 0};
  for (const TargetTask *earlier : task.predecessors)
    if (earlier) {
      run.predecessors.push_back({earlier->position, task.supersedes(*earlier)});
      run.may_write_host |= earlier->may_write_host;
    }
  if (caller != Caller::Creator)
    delegate();
  if (task.routine) {
    const bool offloads = is_known_to_offload(task.routine) && !task.needs_worker;
    // This thread will then announce the only detached task that there is.
    const bool is_sole = siblings_.size() == 1 && task.siblings->has_only_one();
    lock.unlock();
    // A region that would run on the host, and so could set control variables, is then put off.
    const bool shares_task = caller == Caller::Creator ||
                             (caller == Caller::Waiter && offloads && !sets_thread_limits_ &&
                              omp_get_default_device() == task.controls.default_device);
    run.may_use_host =
        run.may_wait && !shares_task && (caller == Caller::Worker || omp_get_level() == 0);
    shares_task ? run.call() : run.call_in_own_task(&task.controls);
    if (caller != Caller::Worker && run.outcome <= TaskRun::Outcome::Finished &&
        !(is_sole && offloads))
      expect_detached_tasks();
    lock.lock();
    learn(run);
  }

  if (run.outcome == TaskRun::Outcome::Queued)
    return note_queued(task, run);
  if (run.outcome != TaskRun::Outcome::PutOff)
    return finish(task);
  task.was_put_off = true;
  task.needs_worker = run.needs_worker;
  set_stage(task, Stage::Waiting);
  review(task);
  note_progress();
}

void Scheduler::note_queued(TargetTask &task, TaskRun &run) {
  set_stage(task, Stage::Queued);
  task.position = std::move(run.position);
  task.may_write_host = run.may_write_host;
  Chain &chain = *task.position.chain;
  chain.has_grown = true;
  if (!chain.siblings) {
    chain.siblings = task.siblings;
    chain.is_urgent = task.siblings->is_urgent;
    chains_.push_back(task.position.chain);
    workers_.watch();
  }
  if (task.on_device == 0 && task.unfinished_predecessors == 0)
    return finish(task);
  task.can_be_followed = run.can_be_followed;
  if (task.can_be_followed)
    for (const auto &[successor, slot] : task.successors) {
      --successor->obstacles;
      review(*successor);
    }
  note_progress();
}

void Scheduler::leave_device(TargetTask &task) {
  if (--task.on_device == 0 && task.stage == Stage::Queued && task.unfinished_predecessors == 0)
    finish(task);
}

// A task whose kernel has ended still waits for its predecessors in other chains to drop their
// holds.
void Scheduler::finish(TargetTask &first) {
  for (absl::InlinedVector<TargetTask *, 4> due{&first}; !due.empty();) {
    TargetTask &task = *due.back();
    due.pop_back();
    set_stage(task, Stage::Finished);
    task.position = {};
    task.siblings->unfinished.erase(task.number);
    if (task.completion)
      task.siblings->unannounced.push_back(&task);
    for (const auto &[successor, slot] : task.successors) {
      successor->predecessors[slot] = nullptr;
      --successor->unfinished_predecessors;
      successor->obstacles -= !task.can_be_followed;
      if (successor->stage != Stage::Queued)
        review(*successor);
      else if (successor->on_device == 0 && successor->unfinished_predecessors == 0)
        due.push_back(successor);
    }
  }
  note_progress();
}

void Scheduler::note_progress() {
  progress_.store(progress_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  progressed_.notify_all();
}

std::shared_ptr<Chain> Scheduler::chain_for(const TargetTask &task, Device &device) {
  Lock lock(mutex_);
  absl::InlinedVector<const std::shared_ptr<Chain> *, kWidth> own;
  for (const std::shared_ptr<Chain> &chain : chains_)
    if (chain->siblings == task.siblings && &chain->device == &device)
      own.push_back(&chain);
  if (own.size() >= kWidth || (!own.empty() && chains_.size() >= kMostChains))
    return *own[chains_shared_++ % own.size()];
  return chains_.size() < kMostChains ? std::make_shared<Chain>(device) : nullptr;
}

void Scheduler::advance(Lock &lock, std::shared_ptr<Chain> chain, bool closes) {
  chain->is_attended = true;
  delegate();
  lock.unlock();
  std::vector<TargetTask *> done;
  bool has_ended = false;
  device_call_(chain->last_construct(), [&]() -> Status {
    has_ended = DAVIT_UNWRAP(chain->advance(closes, done));
    return {};
  });
  lock.lock();
  chain->is_attended = false;
  if (has_ended)
    std::erase(chains_, chain);
  else if (!chain->is_urgent)
    workers_.watch();
  for (TargetTask *task : done)
    leave_device(*task);
  note_progress();
}

// On a thread of the team this completes each task at once, and may run the host's tasks after it.
void Scheduler::announce(Lock &lock, Siblings &siblings) {
  if (!can_announce(siblings))
    return;
  do {
    TargetTask *task = siblings.announced.emplace_back(siblings.unannounced.front());
    siblings.unannounced.pop_front();
    void *completion = task->completion;
    siblings.announcer = this_thread();
    lock.unlock();
    omp_fulfill_event(completion);
    lock.lock();
    siblings.announcer = nullptr;
  } while (can_announce(siblings));
  note_progress();
}

TargetTask *Scheduler::next_job() const {
  return ready_.empty() || jobs_running_ == kWidth ? nullptr : ready_.begin()->second;
}

std::shared_ptr<Chain> Scheduler::next_chain() const {
  const auto chain = std::ranges::find_if(chains_, [](const std::shared_ptr<Chain> &one) {
    return one->is_urgent && !one->is_attended;
  });
  return chain == chains_.end() ? nullptr : *chain;
}

void Scheduler::delegate() {
  if (next_job() || next_chain() || !to_announce_.empty())
    workers_.rouse();
  else if (std::ranges::any_of(chains_, [](const auto &chain) { return !chain->is_attended; }))
    workers_.watch();
}

void Scheduler::hurry(Siblings &siblings) {
  siblings.is_urgent = true;
  for (const std::shared_ptr<Chain> &chain : chains_)
    chain->is_urgent |= chain->siblings == &siblings;
  delegate();
}

bool Scheduler::work(Lock &lock) {
  TargetTask *job = next_job();
  std::shared_ptr<Chain> chain = next_chain();
  if (!job && !chain && to_announce_.empty())
    return false;
  const bool only_announces = !to_announce_.empty();
  Siblings &siblings = only_announces ? **to_announce_.begin()
                       : job          ? *job->siblings
                                      : *chain->siblings;
  const Use use(*this, siblings);
  if (only_announces) {
    to_announce_.erase(&siblings);
  } else if (job) {
    ++jobs_running_;
    run(lock, *job, Caller::Worker);
    --jobs_running_;
  } else {
    advance(lock, std::move(chain), false);
  }
  // A tool that libomp tells of the tasks' ends must know the thread.
  lock.unlock();
  __kmpc_global_thread_num(nullptr);
  lock.lock();
  if (siblings.sleepers == 0)
    announce(lock, siblings);
  return true;
}

// A chain that is still growing is left alone, since waiting for it would cost an event.
bool Scheduler::tick() {
  if (next_job())
    leaves_jobs_ = false;
  bool watches = false;
  for (const std::shared_ptr<Chain> &chain : chains_) {
    if (chain->is_attended || chain->is_urgent)
      continue;
    watches = true;
    if (!std::exchange(chain->has_grown, false)) {
      chain->is_urgent = true;
      leaves_chains_ = false;
    }
  }
  return watches;
}

} // namespace davit
