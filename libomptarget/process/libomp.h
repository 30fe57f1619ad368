// What the host's OpenMP runtime needs to survive a pause or an exit while other threads know it.
#pragma once

namespace davit::libomp {

/// libomp does not recover from a hard pause while it knows a thread other than the caller's. After
/// this call, the two below give the host a soft pause instead.
void note_lasting_thread();
/// These stand in for omp_pause_resource and omp_pause_resource_all.
int pause_one(int kind, int device);
int pause_all(int kind);

/// Its finalizer frees what other threads are using.
void skip_finalizer();
/// Removes the file by which libomp marks a process, as its finalizer would.
void remove_registration();

} // namespace davit::libomp
