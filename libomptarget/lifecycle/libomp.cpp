#include "libomptarget/lifecycle/libomp.h"

#include "common/text.h"
#include "libomptarget/lifecycle/loaded_object.h"
#include "libomptarget/lifecycle/loader_lock.h"
#include "libomptarget/log.h"

#include <atomic>
#include <cstdint>
#include <sys/mman.h>
#include <unistd.h>

namespace davit::libomp {

struct Task;
using Routine = int32_t (*)(int32_t thread, Task *task);

/// The start of the compiler's kmp_task_t.
struct Task {
  void *shareds;
  Routine routine;
  /// Compiled code uses this only in tasks declared `untied`, which a target task cannot be.
  uint32_t part;
};

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): libomp's names.
extern "C" Task *__kmpc_omp_task_alloc(void *location, int32_t thread, int32_t flags, size_t size,
                                       size_t shareds_size, Routine routine);
extern "C" Task *__kmpc_omp_target_task_alloc(void *location, int32_t thread, int32_t flags,
                                              size_t size, size_t shareds_size, Routine routine,
                                              int64_t device);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace {

constinit std::atomic<bool> helpers_allowed = true;
constinit std::atomic<bool> helpers_used = false;
constinit std::atomic<uint64_t> unfinished_tasks = 0;

/// The compiler's routine is kept behind the task, at the offset in `part`.
Routine &own_routine(Task *task) {
  return *reinterpret_cast<Routine *>(reinterpret_cast<char *>(task) + task->part);
}

int32_t run_counted(int32_t thread, Task *task) {
  const int32_t result = own_routine(task)(thread, task);
  --unfinished_tasks;
  return result;
}

Task *allocate_target_task(void *location, int32_t thread, int32_t flags, size_t size,
                           size_t shareds_size, Routine routine, int64_t device) {
  // Counted first: either teardown sees the task, or the task sees teardown.
  ++unfinished_tasks;
  if (!helpers_allowed || loader_lock::held_by_this_thread()) {
    --unfinished_tasks;
    return __kmpc_omp_task_alloc(location, thread, flags, size, shareds_size, routine);
  }
  if (!helpers_used)
    helpers_used = true;
  const size_t offset = (size + alignof(Routine) - 1) & -alignof(Routine);
  Task *task = __kmpc_omp_target_task_alloc(location, thread, flags, offset + sizeof(Routine),
                                            shareds_size, run_counted, device);
  task->part = static_cast<uint32_t>(offset);
  own_routine(task) = routine;
  return task;
}

} // namespace

void supervise_deferred_regions(const void *address) {
  if (const auto object = LoadedObject::containing(address))
    object->redirect_import("__kmpc_omp_target_task_alloc",
                            reinterpret_cast<void *>(allocate_target_task));
}

void stop_using_helpers() { helpers_allowed = false; }

bool helpers_were_used() { return helpers_used; }

bool helpers_have_work() { return unfinished_tasks != 0; }

void skip_finalizer() {
  DAVIT_DEBUG("shutdown: skipping libomp's finalizer");
  if (const auto library =
          LoadedObject::containing(reinterpret_cast<void *>(__kmpc_omp_target_task_alloc)))
    library->take_finalizers();
  remove_registration();
}

void remove_registration() {
  shm_unlink(formatted("/__KMP_REGISTERED_LIB_%d_%u", getpid(), getuid()).c_str());
}

} // namespace davit::libomp
