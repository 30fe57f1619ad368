// Loops whose iterations wait for particular earlier ones. A team has one such loop at a time, with
// a bit on the heap for each iteration.
#include "deviceRTL/counters.h"

extern "C" void *calloc(size_t count, size_t size);
extern "C" void free(void *memory);

namespace davit {

/// One loop of the nest, as Clang describes it. Its iterations are numbered from zero.
struct Dimension {
  int64_t unused_lower;
  int64_t iterations;
  int64_t unused_stride;
};

namespace {

constexpr uint32_t kWordBits = 32;

/// The counters run on through all such loops of a region.
struct SharedLoop {
  TeamCounter *posted;
  TeamCounter threads_started;
  TeamCounter threads_ended;
  TeamCounter loops_ready;
  TeamCounter loops_ended;
};
DAVIT_TEAM_SHARED SharedLoop shared_loop;

/// False for an iteration that the loop does not have.
DAVIT_INLINE bool find_bit(const int64_t *iteration, uint64_t &bit) {
  const Doacross &loop = this_thread().doacross;
  bit = 0;
  for (uint32_t i = 0; i < loop.depth; ++i) {
    if (iteration[i] < 0 || iteration[i] >= loop.dimensions[i].iterations)
      return false;
    bit = bit * loop.dimensions[i].iterations + iteration[i];
  }
  return true;
}

} // namespace

/// Comes where __davit_prepare_dispatch does.
DAVIT_ENTRY void __davit_prepare_doacross(bool starts_team) {
  if (starts_team)
    team_shared(shared_loop) = {};
}

DAVIT_ENTRY void __kmpc_doacross_init(Location *, int32_t, int32_t depth,
                                      const Dimension *dimensions) {
  if (!in_team())
    return;
  Thread &thread = this_thread();
  SharedLoop &shared = team_shared(shared_loop);
  const uint32_t before = thread.doacross.loops_before;
  thread.doacross = {dimensions, static_cast<uint32_t>(depth), before};
  await(shared.loops_ended, before);
  if (add(shared.threads_started, 1) == before * thread.team_size) {
    uint64_t bits = 1;
    for (int32_t i = 0; i < depth; ++i)
      bits *= max<int64_t>(dimensions[i].iterations, 0);
    shared.posted = static_cast<TeamCounter *>(calloc(bits / kWordBits + 1, sizeof(TeamCounter)));
    if (!shared.posted) {
      fail("the device heap has no room for a doacross loop; raise LIBOMPTARGET_HEAP_SIZE");
      __davit_stop_thread();
    }
    signal(shared.loops_ready, before + 1);
  }
  await(shared.loops_ready, before + 1);
}

DAVIT_ENTRY void __kmpc_doacross_wait(Location *, int32_t, const int64_t *iteration) {
  uint64_t bit = 0;
  if (!in_team() || !find_bit(iteration, bit))
    return;
  while (!(read(team_shared(shared_loop).posted[bit / kWordBits]) >> bit % kWordBits & 1))
    yield();
  hardware::group_fence();
}

DAVIT_ENTRY void __kmpc_doacross_post(Location *, int32_t, const int64_t *iteration) {
  uint64_t bit = 0;
  if (!in_team() || !find_bit(iteration, bit))
    return;
  hardware::group_fence();
  __scoped_atomic_fetch_or(&team_shared(shared_loop).posted[bit / kWordBits].word,
                           1U << bit % kWordBits, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
}

DAVIT_ENTRY void __kmpc_doacross_fini(Location *, int32_t) {
  if (!in_team())
    return;
  Thread &thread = this_thread();
  SharedLoop &shared = team_shared(shared_loop);
  const uint32_t loops = ++thread.doacross.loops_before;
  hardware::group_fence();
  if (add(shared.threads_ended, 1) + 1 == loops * thread.team_size) {
    free(shared.posted);
    signal(shared.loops_ended, loops);
  }
}

} // namespace davit
