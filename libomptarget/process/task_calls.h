// Routes a binary's calls of libomp's tasking functions through Davit, by its table of imports.
#pragma once

#include "libomptarget/process/loaded_object.h"

namespace davit::task_calls {

/// For the binary that holds `address`. If that cannot be done, libomp is told to use no helper
/// threads, and the result is false.
bool redirect(const void *address, std::initializer_list<LoadedObject::Redirection> redirections);

/// How much Davit has seen of the host's tasks that have dependences.
enum class Sight : uint8_t {
  Complete,
  Missed, ///< Some were made before this call. Later ones will be seen.
  Blind
};

/// Any library can make siblings of a target task, so all their calls of __kmpc_omp_task_with_deps
/// go to `replacement`. This is quick unless a library has come or gone since the last call.
Sight watch_dependent_tasks(const void *replacement);

} // namespace davit::task_calls
