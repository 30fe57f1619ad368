#include "libomptarget/process/libomp.h"

#include "common/support/text.h"
#include "libomptarget/process/loaded_object.h"
#include "libomptarget/process/loader_lock.h"
#include "libomptarget/support/log.h"

#include <atomic>
#include <climits>
#include <cstdint>
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/single_threaded.h>
#include <unistd.h>

extern "C" int omp_get_initial_device();

namespace davit::libomp {

namespace {

constinit std::atomic<bool> helpers_allowed = true;
constinit std::atomic<bool> helpers_used = false;
constinit std::atomic<uint64_t> unfinished_tasks = 0;

std::optional<LoadedObject> library() {
  return LoadedObject::containing(reinterpret_cast<void *>(__kmpc_omp_target_task_alloc));
}

/// An entry of glibc's table of thread-specific keys, which it exports for debuggers.
struct Key {
  uintptr_t sequence; ///< Odd while the key exists.
  void (*destructor)(void *);
};
constinit std::atomic<Key *> keys = nullptr;
constinit std::atomic<void (*)(void *)> unregister_thread = nullptr;

/// When any thread that has used OpenMP ends, libomp stops the helpers, and the next `nowait`
/// region crashes. So libomp is not told, and keeps a few kilobytes. After very many such threads
/// the helpers are given up instead.
void thread_ends(void *number) {
  constexpr uint32_t kMostThreadsKept = 1024;
  static constinit std::atomic<uint32_t> kept = 0;
  if (++kept > kMostThreadsKept)
    stop_using_helpers();
  if (helpers_allowed || helpers_have_work())
    omp_set_num_threads(1); // Hands this thread's idle team back to the pool.
  else
    unregister_thread.load()(number);
}

[[gnu::cold]] void start_using_helpers() {
  const std::optional<LoadedObject> libomp = library();
  for (Key &key : std::span(keys.load(), keys && libomp ? PTHREAD_KEYS_MAX : 0)) {
    const std::atomic_ref destructor(key.destructor);
    if (const auto own = destructor.load();
        key.sequence % 2 == 1 && libomp->contains(reinterpret_cast<void *>(own))) {
      unregister_thread = own;
      destructor = thread_ends;
    }
  }
  helpers_used = true;
}

constexpr int kSoftPause = 1;
constexpr int kHardPause = 2;

/// libomp does not recover from a hard pause once it has had helpers, so it gets a soft one.
int pause_one(int kind, int device) {
  if (kind != kHardPause || !helpers_used || device != omp_get_initial_device())
    return omp_pause_resource(kind, device);
  omp_pause_resource(kSoftPause, device); // It fails only if libomp is paused already.
  return 0;
}

int pause_all(int kind) {
  if (kind != kHardPause || !helpers_used)
    return omp_pause_resource_all(kind);
  int failures = 0;
  for (int device = 0; device <= omp_get_initial_device(); ++device)
    failures += pause_one(kind, device);
  return failures;
}

/// Kept behind the task, at the offset in `part`.
struct Trailer {
  Routine compiled_routine;
  TaskLinks links;
};

Trailer &trailer_of(HostTask *task) {
  return *reinterpret_cast<Trailer *>(reinterpret_cast<char *>(task) + task->part);
}

int32_t run_counted(int32_t thread, HostTask *task) {
  Trailer &trailer = trailer_of(task);
  const int32_t result = trailer.links.run(task, thread, trailer.compiled_routine);
  --unfinished_tasks;
  return result;
}

int32_t submit_task(const Ident *location, int32_t thread, HostTask *task, int32_t count,
                    Dependence *dependences, int32_t no_alias_count, Dependence *no_alias) {
  if (TaskLinks *links = links_of(task); links && no_alias_count == 0)
    links->note_dependences({dependences, static_cast<size_t>(count)});
  return __kmpc_omp_task_with_deps(location, thread, task, count, dependences, no_alias_count,
                                   no_alias);
}

} // namespace

HostTask *allocate_target_task(const Ident *location, int32_t thread, int32_t flags, size_t size,
                               size_t shareds_size, Routine routine, int64_t device) {
  // Counted first: either teardown sees the task, or the task sees teardown.
  ++unfinished_tasks;
  if (!helpers_allowed || loader_lock::held_by_this_thread()) {
    --unfinished_tasks;
    return __kmpc_omp_task_alloc(location, thread, flags, size, shareds_size, routine);
  }
  if (!helpers_used)
    start_using_helpers();
  const size_t offset = (size + alignof(Trailer) - 1) & -alignof(Trailer);
  HostTask *task = __kmpc_omp_target_task_alloc(location, thread, flags, offset + sizeof(Trailer),
                                                shareds_size, run_counted, device);
  task->part = static_cast<uint32_t>(offset);
  new (&trailer_of(task)) Trailer{routine};
  return task;
}

TaskLinks *links_of(HostTask *task) {
  return task->run == run_counted ? &trailer_of(task).links : nullptr;
}

void supervise_deferred_regions(const void *address) {
  // libomp calls dlsym when it starts, so a thread that a constructor waits for could not start it.
  // For the same reason this would deadlock with another thread that is starting it now.
  if (__libc_single_threaded && loader_lock::held_by_this_thread())
    omp_get_default_device();
  if (!keys)
    keys = static_cast<Key *>(dlsym(RTLD_DEFAULT, "__pthread_keys"));
  if (const auto object = LoadedObject::containing(address))
    object->redirect_imports(
        {{"__kmpc_omp_target_task_alloc", reinterpret_cast<void *>(allocate_target_task)},
         {"__kmpc_omp_task_with_deps", reinterpret_cast<void *>(submit_task)},
         {"omp_pause_resource", reinterpret_cast<void *>(pause_one)},
         {"omp_pause_resource_all", reinterpret_cast<void *>(pause_all)}});
}

void stop_using_helpers() { helpers_allowed = false; }

bool helpers_were_used() { return helpers_used; }

bool helpers_have_work() { return unfinished_tasks != 0; }

void skip_finalizer() {
  DAVIT_DEBUG("shutdown: skipping libomp's finalizer");
  if (const auto libomp = library())
    libomp->take_finalizers();
  remove_registration();
}

void remove_registration() {
  shm_unlink(formatted("/__KMP_REGISTERED_LIB_%d_%u", getpid(), getuid()).c_str());
}

} // namespace davit::libomp
