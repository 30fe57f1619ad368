#include "libomptarget/launch/task_run.h"

#include "libomptarget/launch/scheduler.h"
#include "libomptarget/sanitizer/sanitizer.h"

#include <algorithm>

namespace davit {
namespace {

constinit thread_local TaskRun *current_run = nullptr;
constinit thread_local uint32_t routines_in_progress = 0;

void adopt(const TaskControls &wanted) {
  const TaskControls present = current_controls();
  if (present.default_device != wanted.default_device)
    omp_set_default_device(wanted.default_device);
  if (present.threads != wanted.threads)
    omp_set_num_threads(wanted.threads);
  if (present.active_levels != wanted.active_levels)
    omp_set_max_active_levels(wanted.active_levels);
}

/// Whether the construct reads the program's data on the host as it begins.
bool reads_host(const Construct &construct, const MapArrays &arrays) {
  for (int32_t i = 0; i < arrays.count; ++i) {
    const auto type = static_cast<uint64_t>(arrays.types[i]);
    if ((arrays.mappers && arrays.mappers[i]) || (type & map::kPointerAndObject) ||
        (construct.kind == Construct::Kind::Update && (type & map::kTo)))
      return true;
  }
  return false;
}

} // namespace

bool runs_target_task() { return routines_in_progress > 0; }

TaskControls current_controls() {
  return {omp_get_default_device(), omp_get_max_threads(), omp_get_max_active_levels()};
}

void expect_detached_tasks() {
  const int32_t thread = __kmpc_global_thread_num(nullptr);
  HostTask *task = __kmpc_omp_task_alloc(nullptr, thread, HostTask::kTied | HostTask::kDetachable,
                                         sizeof(HostTask), 0, nullptr);
  __kmpc_omp_task_begin_if0(nullptr, thread, task);
  __kmpc_omp_task_complete_if0(nullptr, thread, task);
}

TaskRun *TaskRun::take() {
  TaskRun *run = std::exchange(current_run, nullptr);
  if (run)
    run->outcome = Outcome::Finished;
  return run;
}

void TaskRun::call() {
  TaskRun *outer = std::exchange(current_run, this);
  const HostTask *outer_task = std::exchange(sanitizer::running_task, closure);
  ++routines_in_progress;
  routine(__kmpc_global_thread_num(nullptr), closure);
  --routines_in_progress;
  sanitizer::running_task = outer_task;
  current_run = outer;
}

void TaskRun::call_in_own_task(const TaskControls *controls) {
  const int32_t thread = __kmpc_global_thread_num(nullptr);
  HostTask *own =
      __kmpc_omp_task_alloc(nullptr, thread, HostTask::kTied, sizeof(HostTask), 0, nullptr);
  __kmpc_omp_task_begin_if0(nullptr, thread, own);
  if (controls)
    adopt(*controls);
  call();
  __kmpc_omp_task_complete_if0(nullptr, thread, own);
}

bool TaskRun::can_wait() {
  if (!may_wait)
    outcome = Outcome::PutOff;
  return may_wait;
}

Result<bool> TaskRun::try_queue(Construct &construct, const MapArrays &arrays, MappingPolicy policy,
                                absl::FunctionRef<Status(DataEnvironment &)> enqueue) {
  Device &device = *construct.device;
  const auto is_elsewhere = [&](const Predecessor &earlier) {
    return &earlier.position.chain->device != &device;
  };
  if (std::ranges::any_of(predecessors, is_elsewhere) ||
      (may_write_host && reads_host(construct, arrays)))
    return false;
  DataEnvironment environment(*device.opened(), construct, arrays, policy);
  if (!environment.finds_all_present())
    return false;

  const auto *last = std::ranges::find_if(predecessors, [](const Predecessor &earlier) {
    return earlier.position.chain->can_continue_from(earlier.position.index);
  });
  const bool continues = last != predecessors.end();
  if (joins && !continues)
    return false;
  std::shared_ptr<Chain> chain =
      continues ? last->position.chain : Scheduler::get().chain_for(task, device);
  if (!chain)
    return false;
  absl::InlinedVector<std::shared_ptr<QueueMark>, 2> marks;
  for (const auto &[position, is_superseded] : predecessors) {
    if (position.chain == chain)
      continue;
    auto mark = DAVIT_UNWRAP(position.chain->mark_after(position.index));
    if (!mark)
      return false;
    if (*mark && std::ranges::count(marks, *mark) == 0)
      marks.push_back(std::move(*mark));
  }

  Chain::Tail tail(*chain);
  if (!tail.is_open())
    return false;
  QueueLease &lease = environment.queue();
  if (tail.queue())
    lease.borrow(*tail.queue());
  Queue &queue = *DAVIT_UNWRAP(lease.get());
  if (!environment.copies_without_waiting(queue))
    return false;
  DAVIT_TRY(tail.prepare(continues && last->is_superseded ? std::optional(last->position.index)
                                                          : std::nullopt));
  for (const std::shared_ptr<QueueMark> &mark : marks)
    DAVIT_TRY(queue.follow(*mark));

  construct.is_queued = true;
  events::begin(construct);
  Status status = enqueue(environment);
  events::raise(&Observer::construct_ends, construct);
  DAVIT_TRY(std::move(status));

  may_write_host |= environment.may_write_host();
  can_be_followed = queue.needs_only_waiting();
  position.index = tail.append(
      {&task, construct, policy, !task.accesses.empty(), environment.hand_over()}, lease);
  position.chain = std::move(chain);
  outcome = Outcome::Queued;
  return true;
}

} // namespace davit
