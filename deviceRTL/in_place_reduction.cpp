// Reductions of any variables: of run-time size, large, or bound to their address. No copy is made
// or moved. A list points to one thread's private copies, and davit-link puts them where others can
// reach them. Each owner waits until its copies have been combined, and may then destroy them.
#include "deviceRTL/locks.h"

namespace davit {
namespace {

using Combiner = void (*)(void *into_list, void *from_list);

DAVIT_TEAM_SHARED uintptr_t thread_lists[kMaxTeamSize / 2];

/// A team's place in Scratch.
struct Offer {
  void *list;
  DeviceCounter is_taken;
};
static_assert(sizeof(Offer) <= kOfferBytes);

/// Takes in the list of the team that is waiting, if there is one.
DAVIT_INLINE bool take_offer(void *list, Combiner combine) {
  DeviceCounter &waiting = launch_counters().waiting_team;
  const uint32_t other = read(waiting);
  if (!other || !change(waiting, other, 0))
    return false;
  Offer &offer = launch_pointer<Offer>(LaunchValue::Scratch)[other - 1];
  hardware::device_fence();
  combine(list, offer.list);
  hardware::device_fence();
  write(offer.is_taken, 1);
  return true;
}

/// Offers the list to other teams until the lock is free. True if one has taken it in.
DAVIT_INLINE bool make_offer(void *list) {
  LaunchCounters &counters = launch_counters();
  const uint32_t me = team_number() + 1;
  Offer &offer = launch_pointer<Offer>(LaunchValue::Scratch)[me - 1];
  offer.list = list;
  write(offer.is_taken, 0);
  hardware::device_fence();
  if (!change(counters.waiting_team, 0, me))
    return false;
  while (!read(offer.is_taken)) {
    if (!read(counters.reduction_lock) && change(counters.waiting_team, me, 0))
      return false;
    hardware::pause();
  }
  hardware::device_fence();
  return true;
}

} // namespace

/// True in the one thread whose copies now hold the team's result.
DAVIT_ENTRY bool __davit_reduce_team_in_place(void *list, Combiner combine) {
  if (!in_team())
    return true;
  const uint32_t id = this_thread().id;
  for (uint32_t left = this_thread().team_size; left > 1;) {
    const uint32_t kept = (left + 1) / 2;
    if (id >= kept && id < left)
      thread_lists[id - kept] = reinterpret_cast<uintptr_t>(list);
    team_barrier();
    if (id + kept < left)
      combine(list, reinterpret_cast<void *>(thread_lists[id]));
    team_barrier();
    left = kept;
  }
  return id == 0;
}

/// True if the team is to add its copies to the original variables, and then to make the next call.
/// Teams that find another doing so combine their copies in pairs meanwhile. A team only ever waits
/// for one that is running.
DAVIT_ENTRY bool __davit_reduce_teams_in_place(void *list, Combiner combine) {
  while (!try_acquire(&launch_counters().reduction_lock))
    if (!take_offer(list, combine) && make_offer(list))
      return false;
  return true;
}

DAVIT_ENTRY void __davit_end_teams_reduction(bool holds_lock) {
  if (holds_lock)
    release(&launch_counters().reduction_lock);
}

} // namespace davit
