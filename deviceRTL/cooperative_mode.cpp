// Forks and barriers in software, which work wherever they are called and for any part of a group.
// They only ever wait by yielding. See tools/link/openmp/cooperative_mode.cpp for their callers.
#include "deviceRTL/counters.h"

namespace davit {
namespace {

/// An order to the workers is a serial number above the size of the next region. They are one word,
/// so that a worker which is slow to look cannot match one order's number with another's size.
constexpr uint32_t kSizeBits = 11;
constexpr uint32_t kSizeMask = (1U << kSizeBits) - 1;
static_assert(kMaxTeamSize <= kSizeMask);

struct Team {
  TeamCounter order;
  uint32_t region;
  uint32_t size;
  TeamCounter arrived;
  TeamCounter barriers_passed;
  TeamCounter unfinished;
};
DAVIT_TEAM_SHARED Team shared_team;

DAVIT_INLINE void give_order(uint32_t size) {
  Team &team = team_shared(shared_team);
  signal(team.order, (read(team.order) | kSizeMask) + 1 + size);
}

} // namespace

/// The whole group calls this first.
DAVIT_ENTRY void __davit_start_cooperating() {
  if (linear_thread() == 0)
    team_shared(shared_team) = {.size = group_volume(), .unfinished = {group_volume()}};
  __davit_barrier();
}

DAVIT_ENTRY void __davit_fork(uint32_t region, uint32_t size) {
  Team &team = team_shared(shared_team);
  team.region = region;
  team.size = size;
  give_order(size);
}

DAVIT_ENTRY void __davit_dismiss_workers() { give_order(0); }

/// Waits for the next region that this worker takes part in, and gives its number; 0 at the end.
/// `last_order` starts as 0.
DAVIT_ENTRY uint32_t __davit_await_region(uint32_t *last_order) {
  Team &team = team_shared(shared_team);
  while (true) {
    const uint32_t order = read(team.order);
    if (order != *last_order) {
      *last_order = order;
      if ((order & kSizeMask) == 0)
        return 0;
      if (hardware::thread_id() < (order & kSizeMask))
        break;
    }
    yield();
  }
  hardware::group_fence();
  return team.region;
}

extern "C" [[gnu::noinline]] void __davit_software_barrier() {
  Team &team = team_shared(shared_team);
  // Once this thread has arrived, the leader may start a region of another size.
  const uint32_t size = team.size;
  const uint32_t passed = read(team.barriers_passed);
  hardware::group_fence();
  if (add(team.arrived, 1) + 1 == size) {
    write(team.arrived, 0);
    signal(team.barriers_passed, passed + 1);
    return;
  }
  while (read(team.barriers_passed) == passed)
    yield();
  hardware::group_fence();
}

/// Ends one round of the scheduler, in which each thread has run on to its next yield. The whole
/// group calls this, and learns whether another is needed.
DAVIT_ENTRY bool __davit_end_round(bool has_just_finished) {
  Team &team = team_shared(shared_team);
  if (has_just_finished)
    add(team.unfinished, -1);
  __davit_barrier();
  const bool again = team.unfinished.word != 0;
  __davit_barrier();
  return again;
}

} // namespace davit
