// All that the device runtime needs from a device. Each file of targets/ implements it.
//
// Pointers are flat everywhere. Atomics are Clang's __atomic and __scoped_atomic builtins.
#pragma once

#include "common/abi/launch_abi.h"

#include <stddef.h>
#include <stdint.h>

/// Marks a variable of which each team has its own, uninitialised copy.
#define DAVIT_TEAM_SHARED __attribute__((address_space(3), loader_uninitialized))

/// davit-link turns each call into a kernel parameter. `which` must fold to a constant.
extern "C" [[gnu::const]] uint64_t __davit_launch_value(uint32_t which);
/// davit-link answers this. Only such a kernel is launched in batches of teams.
extern "C" [[gnu::const]] bool __davit_has_workspace();
#ifdef __SPIRV__
/// davit-link builds a kernel that asks this with each answer. Only if it holds are there warps.
extern "C" [[gnu::const]] bool __davit_has_sub_groups();
/// The program exchanges values between lanes itself.
extern "C" void __davit_asks_for_warps();
#else
inline bool __davit_has_sub_groups() { return true; }
inline void __davit_asks_for_warps() {}
#endif
/// Ends the thread after `fail`, and soon the kernel. davit-link replaces it.
extern "C" [[noreturn]] void __davit_stop_thread();

namespace davit {

[[gnu::always_inline]] inline uint64_t launch_value(LaunchValue which) {
  return __davit_launch_value(static_cast<uint32_t>(which));
}

template <class T> [[gnu::always_inline]] inline T *launch_pointer(LaunchValue which) {
#ifdef __SPIRV__
  // Said to be global, so that using it takes no generic pointer.
  return (T *)reinterpret_cast<char [[clang::address_space(1)]] *>(launch_value(which));
#else
  return reinterpret_cast<T *>(launch_value(which));
#endif
}

/// Reports `message`, stops the thread if the device can, and makes the host end the program.
/// It may return, so the caller carries on harmlessly. Defined in libc/.
void fail(const char *message);

namespace hardware {

[[gnu::const]] uint32_t thread_id(int dimension = 0);
[[gnu::const]] uint32_t group_size(int dimension = 0);
[[gnu::const]] uint32_t group_id(int dimension = 0);
[[gnu::const]] uint32_t group_count(int dimension = 0);

/// Waits for the group and orders its memory accesses. Every thread must reach the same call.
void group_barrier();

/// How many threads can exchange registers. It is a power of two, and on SPIR-V no constant.
[[gnu::const]] uint32_t warp_size();
/// The value of the lane `distance` above, among the `lanes` that all make this call.
uint32_t shuffle_down(uint64_t lanes, uint32_t value, uint32_t distance, uint32_t width);
uint64_t ballot(uint64_t lanes, bool vote);

/// SPIR-V only: atomic operations on global memory that acquire or release, on a device that can.
/// Unlike a fence, they do not keep a kernel from running on one that cannot.
uint32_t add_in_order(uint32_t *word, uint32_t amount);
uint32_t load_in_order(uint32_t *word);
void store_in_order(uint32_t *word, uint32_t value);
/// Orders this thread's memory accesses as seen from the whole device.
void device_fence();
/// Likewise from its group.
void group_fence();
/// A hint inside a loop that waits for another thread.
void pause();
/// The same after so many vain attempts at a lock, for which the whole device may be waiting.
void back_off(uint32_t attempts);

/// Seconds for each tick, and ticks from an arbitrary origin.
double tick_seconds();
uint64_t ticks();

} // namespace hardware

[[gnu::always_inline]] inline uint32_t team_number() {
  return hardware::group_id() +
         (__davit_has_workspace() ? launch_value(LaunchValue::FirstTeam) : 0);
}

[[gnu::always_inline]] inline uint32_t team_count() {
  return __davit_has_workspace() ? launch_value(LaunchValue::TeamCount) : hardware::group_count();
}

} // namespace davit
