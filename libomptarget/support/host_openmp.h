// What Davit calls in libomp, the host's OpenMP runtime. Versions 19 and 22 agree on all of it.
#pragma once

#include "libomptarget/support/clang_abi.h"

#include <cstddef>
#include <cstdint>

namespace davit {

struct Dependence {
  static constexpr uint8_t kIn = 0x1;
  static constexpr uint8_t kOut = 0x2;
  static constexpr uint8_t kMutexInOutSet = 0x4;
  static constexpr uint8_t kAllMemory = 0x80;

  intptr_t address;
  size_t length;
  uint8_t kind;

  bool is_all_memory() const { return (kind & kAllMemory) || address == -1; }
  /// `out` or `inout`, of one address.
  bool writes() const { return (kind & kOut) && !is_all_memory(); }
};

struct HostTask;
using TaskRoutine = int32_t (*)(int32_t thread, HostTask *task);

/// The part of a task that compiled code reads and writes, and the flags that it passes.
struct HostTask {
  static constexpr int32_t kTied = 0x1;
  static constexpr int32_t kRunsAtOnce = 0x4; ///< On the thread that meets its last dependence.
  static constexpr int32_t kHasDestructor = 0x8;
  static constexpr int32_t kDetachable = 0x40;

  void *shared; ///< Memory that libomp allocates and frees with the task.
  TaskRoutine run;
  /// Compiled code uses this only in tasks declared `untied`, which a target task cannot be.
  uint32_t part;
  TaskRoutine destructor;
  void *priority;
};

extern "C" {
int omp_get_cancellation();
int omp_get_default_device();
void omp_set_default_device(int device);
int omp_get_level();
int omp_get_max_active_levels();
void omp_set_max_active_levels(int levels);
int omp_get_max_threads();
int omp_get_num_threads();
int omp_in_explicit_task();
int omp_in_final();
void omp_fulfill_event(void *event);
int omp_get_max_teams();
int omp_get_teams_thread_limit();
void omp_set_num_teams(int count);
void omp_set_teams_thread_limit(int limit);
void omp_set_num_threads(int count);
int omp_pause_resource(int kind, int device);
int omp_pause_resource_all(int kind);
void kmp_set_defaults(const char *settings);
int32_t __kmpc_global_thread_num(const Ident *location);
HostTask *__kmpc_omp_task_alloc(const Ident *location, int32_t thread, int32_t flags,
                                size_t task_bytes, size_t shared_bytes, TaskRoutine run);
void *__kmpc_task_allow_completion_event(const Ident *location, int32_t thread, HostTask *task);
void **__kmpc_omp_get_target_async_handle_ptr(int32_t thread);
void __kmpc_omp_task_begin_if0(const Ident *location, int32_t thread, HostTask *task);
void __kmpc_omp_task_complete_if0(const Ident *location, int32_t thread, HostTask *task);
int32_t __kmpc_omp_task(const Ident *location, int32_t thread, HostTask *task);
int32_t __kmpc_omp_task_with_deps(const Ident *location, int32_t thread, HostTask *task,
                                  int32_t count, Dependence *dependences, int32_t no_alias_count,
                                  Dependence *no_alias);
void __kmpc_omp_wait_deps(const Ident *location, int32_t thread, int32_t count,
                          Dependence *dependences, int32_t no_alias_count, Dependence *no_alias);
void __kmpc_omp_taskwait_deps_51(const Ident *location, int32_t thread, int32_t count,
                                 Dependence *dependences, int32_t no_alias_count,
                                 Dependence *no_alias, int32_t is_nowait);
int32_t __kmpc_omp_taskwait(const Ident *location, int32_t thread);
void __kmpc_taskgroup(const Ident *location, int32_t thread);
void __kmpc_end_taskgroup(const Ident *location, int32_t thread);
int32_t __kmpc_masked(const Ident *location, int32_t thread, int32_t filter);
void __kmpc_barrier(const Ident *location, int32_t thread);
}

} // namespace davit
