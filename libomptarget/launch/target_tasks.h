// Where target tasks meet libomp, whose helper threads would otherwise run them.
//
// The task that the compiler makes stays libomp's, with its dependences, so that the host's tasks,
// `taskwait`, task groups and barriers wait for it as for any other. But it does nothing, and
// follows a second task, its starter, which is detached until the device is done. The starter has
// only those dependences that may come from the host's tasks, and its body starts the work.
#pragma once

#include "libomptarget/launch/scheduler.h"

namespace davit::target_tasks {

/// Takes over the `nowait` constructs of the program or library that holds `address`.
void adopt(const void *address, Scheduler::DeviceCall device_call);

/// These stand in for __kmpc_omp_target_task_alloc, __kmpc_omp_task_with_deps and
/// __kmpc_omp_taskwait_deps_51.
HostTask *allocate(const Ident *location, int32_t thread, int32_t flags, size_t size,
                   size_t shared_size, TaskRoutine routine, int64_t device);
int32_t submit(const Ident *location, int32_t thread, HostTask *task, int32_t count,
               Dependence *dependences, int32_t no_alias_count, Dependence *no_alias);
void wait_for_dependences(const Ident *location, int32_t thread, int32_t count,
                          Dependence *dependences, int32_t no_alias_count, Dependence *no_alias,
                          int32_t is_nowait);

/// At shutdown: finishes what is pending, and ends the workers. False if some is left.
bool finish_all();

} // namespace davit::target_tasks
