// What Davit calls in libomp, the host's OpenMP runtime. Versions 19 and 22 agree on all of it.
#pragma once

#include "libomptarget/support/clang_abi.h"

#include <cstddef>
#include <cstdint>

namespace davit {

struct Dependence {
  intptr_t address;
  size_t length;
  uint8_t kind;
};

struct HostTask {
  void *shared; ///< Memory that libomp allocates and frees with the task.
  int32_t (*run)(int32_t thread, HostTask *task);
  /// Compiled code uses this only in tasks declared `untied`, which a target task cannot be.
  uint32_t part;
  void *reserved[2];
};

extern "C" {
int omp_get_cancellation();
int omp_get_default_device();
int omp_get_max_teams();
int omp_get_teams_thread_limit();
void omp_set_num_teams(int count);
void omp_set_teams_thread_limit(int limit);
void omp_set_num_threads(int count);
int omp_pause_resource(int kind, int device);
int omp_pause_resource_all(int kind);
int32_t __kmpc_global_thread_num(const Ident *location);
HostTask *__kmpc_omp_task_alloc(const Ident *location, int32_t thread, int32_t flags,
                                size_t task_bytes, size_t shared_bytes,
                                int32_t (*run)(int32_t, HostTask *));
HostTask *__kmpc_omp_target_task_alloc(const Ident *location, int32_t thread, int32_t flags,
                                       size_t task_bytes, size_t shared_bytes,
                                       int32_t (*run)(int32_t, HostTask *), int64_t device);
int32_t __kmpc_omp_task_with_deps(const Ident *location, int32_t thread, HostTask *task,
                                  int32_t count, Dependence *dependences, int32_t no_alias_count,
                                  Dependence *no_alias);
void __kmpc_omp_wait_deps(const Ident *location, int32_t thread, int32_t count,
                          Dependence *dependences, int32_t no_alias_count, Dependence *no_alias);
}

} // namespace davit
