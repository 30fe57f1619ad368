// What a thread of the program does while it waits for target tasks. Where it can it does their
// work itself, so that a construct which is waited for at once never passes between threads.
#include "libomptarget/launch/scheduler.h"
#include "libomptarget/lifecycle/watchdog.h"

#include <algorithm>
#include <chrono>

namespace davit {
namespace {

/// After this long a thread goes back to libomp, if a task may be blocked by one that it must run.
constexpr std::chrono::milliseconds kPatienceWhenBlocked(1);

/// A wait that comes this soon after its construct shows that waking a worker gained nothing.
constexpr uint64_t kPromptWaitNs = 50'000;

bool conflicts(const TargetTask &task, std::span<const Dependence> dependences) {
  return std::ranges::any_of(task.accesses, [&](const TargetTask::Access &access) {
    return std::ranges::any_of(dependences, [&](const Dependence &dependence) {
      return dependence.is_all_memory() ||
             (dependence.address == access.address && (access.writes || dependence.writes()));
    });
  });
}

} // namespace

// Of an end that a worker has announced, libomp takes note only when a thread of the team waits.
// In a team of one that may be never.
void Scheduler::collect(Lock &lock, Siblings &siblings) {
  if (siblings.announced.empty() || siblings.announcer) [[likely]]
    return;
  DependenceList ends;
  for (const TargetTask *task : siblings.announced)
    ends.push_back({reinterpret_cast<intptr_t>(task), 1, Dependence::kOut});
  lock.unlock();
  if (omp_get_num_threads() == 1)
    __kmpc_omp_wait_deps(nullptr, __kmpc_global_thread_num(nullptr),
                         static_cast<int32_t>(ends.size()), ends.data(), 0, nullptr);
  lock.lock();
}

/// False if only libomp can wait for the task.
bool Scheduler::await(Lock &lock, Siblings &siblings, uint64_t number, bool is_parent) {
  const bool is_in_team = omp_get_level() > 0;
  for (;;) {
    if (is_parent) {
      announce(lock, siblings);
      collect(lock, siblings);
    }
    const auto found = siblings.unfinished.find(number);
    const bool is_announcing = siblings.announcer && siblings.announcer != this_thread();
    if (is_parent && !siblings.announcer && !siblings.unannounced.empty() &&
        siblings.announced.empty())
      continue;
    if (is_parent && is_announcing) {
      progressed_.wait(lock);
      continue;
    }
    if (found == siblings.unfinished.end())
      return true;
    TargetTask &task = *found->second;
    if (task.stage == Stage::Blocked)
      return false;

    // While it is in a driver, it cannot run the host's tasks that become ready.
    const bool helps = !is_parent || (!siblings.has_host_tasks && siblings.blocked == 0);
    if (helps && task.stage == Stage::Ready &&
        (is_in_team ? is_known_to_offload(task.routine) && !task.needs_worker
                    : siblings.has_only_one())) {
      leaves_jobs_ = true;
      run(lock, task, Caller::Waiter);
    } else if (helps && task.stage == Stage::Queued && task.on_device > 0 &&
               !task.position.chain->is_attended) {
      advance(lock, task.position.chain,
              is_parent && siblings.queued == siblings.unfinished.size());
    } else {
      hurry(siblings);
      siblings.sleepers += is_parent;
      bool has_news = true;
      if (is_parent && siblings.blocked > 0)
        has_news = progressed_.wait_for(lock, kPatienceWhenBlocked) == std::cv_status::no_timeout;
      else
        progressed_.wait(lock);
      siblings.sleepers -= is_parent;
      if (!has_news)
        return false;
    }
  }
}

/// `next` takes the siblings and the least number not yet seen, and finds a task to wait for.
template <class Next> void Scheduler::await_each(const void *parent, bool may_block, Next next) {
  const bool is_alone = omp_get_num_threads() == 1;
  Lock lock(mutex_);
  Siblings *siblings = find(parent);
  if (!siblings)
    return;
  const Use use(*this, *siblings);
  const bool waits_here = is_alone || (may_block && !siblings->has_host_tasks);
  leaves_chains_ = waits_here;
  if (!leaves_jobs_ && waits_here)
    leaves_jobs_ = lifecycle::monotonic_ns() - last_roused_ns_ < kPromptWaitNs;
  for (uint64_t least = 0;;) {
    const auto task = next(*siblings, least);
    if (task == siblings->unfinished.end())
      break;
    least = task->first + 1;
    if (!waits_here || !await(lock, *siblings, task->first, true)) {
      hurry(*siblings);
      break;
    }
  }
  delegate();
  // On one core, libomp would spin for a time slice while a worker is halfway through telling it.
  if (is_alone)
    progressed_.wait(lock,
                     [&] { return !siblings->announcer || siblings->announcer == this_thread(); });
  announce(lock, *siblings);
}

void Scheduler::wait_for_children(const void *parent, bool may_block) {
  await_each(parent, may_block, [](Siblings &siblings, uint64_t least) {
    return siblings.unfinished.lower_bound(least);
  });
}

void Scheduler::begin_task_group(const void *parent) {
  const Lock lock(mutex_);
  if (Siblings *siblings = find(parent))
    siblings->task_groups.push_back(next_number_);
}

// A group that is not on record is older than all the siblings.
void Scheduler::wait_for_task_group(const void *parent, bool may_block) {
  await_each(parent, may_block, [](Siblings &siblings, uint64_t least) {
    if (least == 0 && !siblings.task_groups.empty()) {
      least = siblings.task_groups.back();
      siblings.task_groups.pop_back();
    }
    return siblings.unfinished.lower_bound(least);
  });
}

void Scheduler::wait_for_dependences(const void *parent, std::span<const Dependence> dependences,
                                     bool may_block) {
  await_each(parent, may_block, [&](Siblings &siblings, uint64_t least) {
    return std::find_if(siblings.unfinished.lower_bound(least), siblings.unfinished.end(),
                        [&](const auto &entry) { return conflicts(*entry.second, dependences); });
  });
}

void Scheduler::wait_for(TargetTask &task) {
  Lock lock(mutex_);
  await(lock, *task.siblings, task.number, false);
  delegate();
}

Scheduler::Drained Scheduler::drain(Whose whose, const void *parent, bool is_limited) {
  static constinit thread_local uint64_t seen = 0;
  for (Lock lock(mutex_);;) {
    seen = progress_;
    if (Siblings *own = find(parent)) {
      const Use use(*this, *own);
      announce(lock, *own);
      collect(lock, *own);
    }
    bool is_busy = false;
    bool is_blocked = false;
    for (const auto &[key, siblings] : siblings_)
      if (whose == Whose::AllThreads || siblings->thread == this_thread()) {
        hurry(*siblings);
        const bool is_announcing = siblings->announcer && siblings->announcer != this_thread();
        is_busy |= siblings->active > 0 || is_announcing ||
                   (!siblings->unannounced.empty() && siblings->announced.empty());
        is_blocked |= siblings->blocked > 0;
      }
    if (seen != progress_)
      continue;
    if (!is_busy)
      return is_blocked ? Drained::AllButBlocked : Drained::All;
    if (!is_limited) {
      progressed_.wait(lock);
      continue;
    }
    lock.unlock();
    if (!watchdog::wait_until([] { return get().progress_ != seen || lifecycle::has_failed(); }) ||
        lifecycle::has_failed())
      return Drained::NotInTime;
    lock.lock();
  }
}

bool Scheduler::has_tasks_of_this_thread() {
  const Lock lock(mutex_);
  return std::ranges::any_of(
      siblings_, [](const auto &entry) { return entry.second->thread == this_thread(); });
}

bool Scheduler::stop_workers() {
  Lock lock(mutex_);
  workers_.stop();
  lock.unlock();
  return watchdog::wait_until([] { return get().workers_.join_ended(); });
}

} // namespace davit
