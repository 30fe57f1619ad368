// Explicit tasks in kernels that use `detach`, where a task can outlast its body.
//
// A task still runs at once unless it depends on an incomplete sibling. Then it is put off, and the
// thread that made it runs it when that thread next waits for tasks.
#include "deviceRTL/counters.h"

extern "C" void *aligned_alloc(size_t alignment, size_t size);
extern "C" void free(void *memory);
extern "C" void __davit_start_task(void *task, void *shared_variables);
/// davit-link defines this: it runs the task with the entry function that `kind` stands for.
extern "C" void __davit_run_deferred_task(uint32_t kind, void *task, int32_t flags);

namespace davit {

/// As Clang describes one.
struct Dependence {
  uintptr_t address;
  size_t length;
  uint8_t type;
};

struct TaskGroup {
  TaskGroup *outer;
};

/// Clang's record of the task lies just after this, and the heap block starts at or before it.
struct DeferredTask {
  enum class State : uint32_t { Waiting, Running, Ended };
  DeferredTask *next; ///< The thread's next younger one.
  void *block;
  Controls parent;
  Dependence *dependences;
  uint32_t dependence_count;
  uint32_t kind;
  int32_t flags;
  State state;
  DeviceCounter lacks_event;
};

namespace {

DAVIT_INLINE void *allocate(size_t alignment, size_t bytes) {
  if (void *memory = aligned_alloc(alignment, bytes))
    return memory;
  fail("the device heap has no room for a task; raise LIBOMPTARGET_HEAP_SIZE");
  __davit_stop_thread();
}

DAVIT_INLINE DeferredTask *record_of(void *task) { return static_cast<DeferredTask *>(task) - 1; }

DAVIT_INLINE bool conflict(const Dependence &a, const Dependence &b) {
  constexpr uint8_t kIn = 1, kInOutSet = 8, kAllMemory = 0x80;
  if ((a.type | b.type) & kAllMemory)
    return true;
  return a.address == b.address && !(a.type == b.type && (a.type == kIn || a.type == kInOutSet));
}

/// Whether a child of `parent` that is older than `limit` conflicts with one of the dependences.
DAVIT_INLINE bool is_held_up(uint32_t parent, const Dependence *dependences, uint32_t count,
                             const DeferredTask *limit) {
  for (const DeferredTask *other = this_thread().incomplete_tasks; other != limit;
       other = other->next)
    for (uint32_t i = 0; other->parent.task == parent && i < other->dependence_count; ++i)
      for (uint32_t j = 0; j < count; ++j)
        if (conflict(other->dependences[i], dependences[j]))
          return true;
  return false;
}

DAVIT_INLINE bool can_run(const DeferredTask &task) {
  return task.state == DeferredTask::State::Waiting &&
         !is_held_up(task.parent.task, task.dependences, task.dependence_count, &task);
}

DAVIT_INLINE void run(DeferredTask &task) {
  Controls &controls = this_thread().controls;
  const Controls current = controls;
  controls = task.parent;
  task.state = DeferredTask::State::Running;
  __davit_run_deferred_task(task.kind, &task + 1, task.flags);
  task.state = DeferredTask::State::Ended;
  controls = current;
}

/// Gives the end of the list.
DAVIT_INLINE DeferredTask **discard_complete_tasks() {
  DeferredTask **link = &this_thread().incomplete_tasks;
  while (DeferredTask *task = *link) {
    if (task->state != DeferredTask::State::Ended || read(task->lacks_event)) {
      link = &task->next;
      continue;
    }
    hardware::device_fence();
    *link = task->next;
    free(task->dependences);
    free(task->block);
  }
  return link;
}

template <class Test> DAVIT_INLINE DeferredTask *find_task(Test test) {
  DeferredTask *task = this_thread().incomplete_tasks;
  while (task && !test(*task))
    task = task->next;
  return task;
}

template <class Test> DAVIT_INLINE void run_tasks_while(Test must_wait) {
  for (discard_complete_tasks(); must_wait(); discard_complete_tasks())
    if (DeferredTask *task = find_task(can_run))
      run(*task);
    else
      yield();
}

} // namespace

/// Gives Clang's record, which the room for its shared variables follows.
extern "C" void *__davit_new_task(uint32_t kind, int32_t flags, uint64_t bytes, uint64_t alignment,
                                  uint64_t shared_bytes) {
  const uint64_t offset = (sizeof(DeferredTask) + alignment - 1) / alignment * alignment;
  auto *block = static_cast<char *>(allocate(alignment, offset + bytes + shared_bytes));
  char *task = block + offset;
  *record_of(task) = {
      .block = block, .parent = this_thread().controls, .kind = kind, .flags = flags};
  __davit_start_task(task, task + bytes);
  return task;
}

DAVIT_ENTRY void *__kmpc_task_allow_completion_event(Location *, int32_t, void *task) {
  record_of(task)->lacks_event = {1};
  return &record_of(task)->lacks_event;
}

DAVIT_ENTRY void omp_fulfill_event(uintptr_t event) {
  hardware::device_fence();
  write(*reinterpret_cast<DeviceCounter *>(event), 0);
}

extern "C" void __davit_submit_task(void *record, uint32_t count, const Dependence *dependences) {
  DeferredTask &task = *record_of(record);
  task.dependence_count = count;
  if (count) {
    const size_t bytes = count * sizeof(Dependence);
    task.dependences = static_cast<Dependence *>(allocate(alignof(Dependence), bytes));
    __builtin_memcpy(task.dependences, dependences, bytes);
  }
  *discard_complete_tasks() = &task;
  if (can_run(task))
    run(task);
}

extern "C" void __davit_await_dependences(uint32_t count, const Dependence *dependences) {
  const uint32_t me = this_thread().controls.task;
  run_tasks_while([&] { return is_held_up(me, dependences, count, nullptr); });
}

extern "C" void __davit_await_children() {
  const uint32_t me = this_thread().controls.task;
  run_tasks_while(
      [&] { return find_task([&](const DeferredTask &task) { return task.parent.task == me; }); });
}

/// Before each barrier, and at the end of each region.
extern "C" void __davit_await_all_tasks() {
  run_tasks_while([] { return this_thread().incomplete_tasks; });
}

extern "C" void __davit_start_task_group() {
  TaskGroup *&group = this_thread().controls.task_group;
  auto *inner = static_cast<TaskGroup *>(allocate(alignof(TaskGroup), sizeof(TaskGroup)));
  inner->outer = group;
  group = inner;
}

/// A task inherits its parent's group, and waits for any that it starts itself.
extern "C" void __davit_end_task_group() {
  TaskGroup *group = this_thread().controls.task_group;
  run_tasks_while([&] {
    return find_task([&](const DeferredTask &task) { return task.parent.task_group == group; });
  });
  this_thread().controls.task_group = group->outer;
  free(group);
}

} // namespace davit
