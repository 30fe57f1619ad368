// Where the host OpenMP runtime needs help to survive fork, dlopen and exit. The trouble is its
// hidden helper threads, which run `nowait` regions; docs/lifecycle.md has the cases.
#pragma once

#include "libomptarget/process/task_links.h"
#include "libomptarget/support/host_openmp.h"

namespace davit::libomp {

using Routine = decltype(HostTask::run);
/// Use this in place of __kmpc_omp_target_task_alloc.
HostTask *allocate_target_task(const Ident *location, int32_t thread, int32_t flags, size_t size,
                               size_t shareds_size, Routine routine, int64_t device);
/// Null for a task that is not from `allocate_target_task`, or is not for the helpers.
TaskLinks *links_of(HostTask *task);

/// Routes the `nowait` constructs of the program or library that holds `address` through Davit,
/// which keeps them from the helper threads when those could not run them.
void supervise_deferred_regions(const void *address);
/// From now on, a `nowait` construct becomes an ordinary task.
void stop_using_helpers();
bool helpers_were_used();
bool helpers_have_work();

/// Its finalizer waits without limit for the helpers, and frees what other threads are using.
void skip_finalizer();
/// Removes the file by which libomp marks a process, as its finalizer would.
void remove_registration();

} // namespace davit::libomp
