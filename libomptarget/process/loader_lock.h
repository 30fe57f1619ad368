// glibc holds one lock while dlopen and dlclose run a library's constructors and destructors. If
// those offload, they wait for threads that may need the same lock. See docs/lifecycle.md.
#pragma once

#include <cstdint>
#include <sys/types.h>

namespace davit::loader_lock {

/// Finds the lock. Until then, or if this libc keeps it elsewhere, it is never seen to be held.
bool locate();
bool is_located();
bool held_by_this_thread();
bool held_by_another_thread();
/// The thread that holds the lock while another waits for it, or 0.
pid_t contested_holder();

/// Lets go of the lock if this thread holds it, and returns how many times it did.
uint32_t lend();
void take_back(uint32_t times);

} // namespace davit::loader_lock
