// Threads that belong to no team or task of the program's, on which a region can start afresh.
#pragma once

#include "common/support/status.h"

#include <cstddef>

namespace davit::host_plugin {

size_t main_stack_bytes();

/// Returns when `work` has. Its stack is as large as `stack_bytes`, and as the main thread's.
Status run_on_own_thread(size_t stack_bytes, void (*work)(const void *), const void *argument);

template <class Work> Status run_on_own_thread(size_t stack_bytes, const Work &work) {
  return run_on_own_thread(
      stack_bytes, [](const void *self) { (*static_cast<const Work *>(self))(); }, &work);
}

/// Ends them. After a hard pause libomp would not know them, and a forked child would not have
/// them.
void retire_idle_threads();

} // namespace davit::host_plugin
