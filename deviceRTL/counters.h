// Words through which threads signal to each other. The accesses are relaxed, and fences beside
// them order the rest, which is the form that every target has.
#pragma once

#include "deviceRTL/thread.h"

namespace davit {

template <int kScope> struct Counter {
  uint32_t word;
};

/// In group memory.
using TeamCounter = Counter<__MEMORY_SCOPE_WRKGRP>;
using DeviceCounter = Counter<__MEMORY_SCOPE_DEVICE>;

template <int kScope> DAVIT_INLINE uint32_t read(Counter<kScope> &counter) {
  return __scoped_atomic_load_n(&counter.word, __ATOMIC_RELAXED, kScope);
}

template <int kScope> DAVIT_INLINE void write(Counter<kScope> &counter, uint32_t value) {
  __scoped_atomic_store_n(&counter.word, value, __ATOMIC_RELAXED, kScope);
}

/// Gives the value before.
template <int kScope> DAVIT_INLINE uint32_t add(Counter<kScope> &counter, uint32_t amount) {
  return __scoped_atomic_fetch_add(&counter.word, amount, __ATOMIC_RELAXED, kScope);
}

template <int kScope>
DAVIT_INLINE bool change(Counter<kScope> &counter, uint32_t expected, uint32_t desired) {
  return __scoped_atomic_compare_exchange_n(&counter.word, &expected, desired, false,
                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED, kScope);
}

/// One pass of a loop that waits for a teammate.
DAVIT_INLINE void yield() {
  hardware::pause();
  __davit_yield();
}

/// Returns when a teammate has signalled `value`, and all that it wrote before can be read.
DAVIT_INLINE void await(TeamCounter &counter, uint32_t value) {
  while (read(counter) != value)
    yield();
  hardware::group_fence();
}

DAVIT_INLINE void signal(TeamCounter &counter, uint32_t value) {
  hardware::group_fence();
  write(counter, value);
}

/// C++ cannot bind a reference to an object of another address space.
template <class T> DAVIT_INLINE T &team_shared(T __attribute__((address_space(3))) & object) {
  return *(T *)&object;
}

/// The layout of LaunchValue::Counters, which each launch must leave as zero.
struct LaunchCounters {
  DeviceCounter teams_reduced;
  DeviceCounter reduction_lock;
  DeviceCounter waiting_team;
  DeviceCounter teams_started;
  DeviceCounter variables_ready;
  DeviceCounter teams_ended;
};
static_assert(sizeof(LaunchCounters) <= kCounterBytes);

DAVIT_INLINE LaunchCounters &launch_counters() {
  return *launch_pointer<LaunchCounters>(LaunchValue::Counters);
}

/// Counts the calling team in. True for the last of the launch, which finds the counter zero again.
DAVIT_INLINE bool is_last_team_at(DeviceCounter &counter) {
  hardware::device_fence();
  if (add(counter, 1) + 1 != team_count())
    return false;
  write(counter, 0);
  return true;
}

} // namespace davit
