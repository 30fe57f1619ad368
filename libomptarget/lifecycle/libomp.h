// Where the host OpenMP runtime needs help to survive fork and exit. The trouble is its hidden
// helper threads, which run `nowait` regions; docs/lifecycle.md has the cases.
#pragma once

namespace davit::libomp {

/// Starts libomp, which makes no thread, so that its fork handlers are registered.
void initialize();
bool on_helper_thread();
/// For a forked child, where libomp would hand `nowait` regions to threads that are gone.
void forget_helper_threads();
/// libomp's finalizer waits without limit for the helper threads.
void skip_finalizer();
/// Removes the file by which libomp marks a process, as its finalizer would.
void remove_registration();

} // namespace davit::libomp
