// Reductions across a team and across teams, of values that may be moved byte for byte.
//
// davit-link packs a construct's variables into one value. Its size and its combiner are constants,
// so after inlining a small value stays in registers.
#include "deviceRTL/counters.h"

namespace davit {
namespace {

using Word = uint32_t;
using Combiner = void (*)(Word *into, Word *from);

// NVIDIA's shuffles wait for the lanes that they name, and its kernels are never scheduled.
#ifdef __NVPTX__
constexpr bool kWarpsNeedToBeInStep = false;
#else
constexpr bool kWarpsNeedToBeInStep = true;
#endif

struct Partial {
  Word *mine;
  Word *other; ///< Room for another thread's value.
  uint32_t words;
  Combiner combine;
};

// Values pass through group memory a piece at a time, so its size does not depend on theirs.
constexpr uint32_t kThreadPieceWords = 2;
constexpr uint32_t kWarpPieceWords = 4;
DAVIT_TEAM_SHARED Word thread_slots alignas(16)[kMaxTeamSize / 2 * kThreadPieceWords];
[[maybe_unused]] DAVIT_TEAM_SHARED Word warp_slots alignas(16)[kMaxTeamSize / 32 * kWarpPieceWords];
DAVIT_TEAM_SHARED uint32_t is_last_team;

DAVIT_INLINE void copy(Word *to, const Word *from, uint32_t words) {
  for (uint32_t i = 0; i < words; ++i)
    to[i] = from[i];
}

/// The whole team calls this. A thread that sends or receives names the slot that it uses.
template <uint32_t kPieceWords>
DAVIT_INLINE void pass(Word *slots, const Word *from, bool sends, uint32_t send_slot, Word *to,
                       bool receives, uint32_t receive_slot, uint32_t words) {
  for (uint32_t start = 0; start < words; start += kPieceWords) {
    const uint32_t length = min(kPieceWords, words - start);
    if (sends)
      copy(slots + send_slot * kPieceWords, from + start, length);
    team_barrier();
    if (receives)
      copy(to + start, slots + receive_slot * kPieceWords, length);
    team_barrier();
  }
}

DAVIT_INLINE void combine_lanes(const Partial &value, uint64_t lanes, uint32_t distance,
                                bool receives) {
  for (uint32_t i = 0; i < value.words; ++i)
    value.other[i] = hardware::shuffle_down(lanes, value.mine[i], distance, hardware::warp_size());
  if (receives)
    value.combine(value.mine, value.other);
}

/// Leaves in lane 0 the combination of all lanes. This is the usual case, and all but `lane` is
/// constant.
[[maybe_unused]] DAVIT_INLINE void reduce_whole_warp(const Partial &value, uint32_t lane) {
  const uint32_t width = hardware::warp_size();
  for (uint32_t distance = width / 2; distance > 0; distance /= 2)
    combine_lanes(value, UINT64_MAX >> (64 - width), distance, lane < distance);
}

/// Likewise of the first `count` lanes, of `present` that make the call.
DAVIT_INLINE void reduce_warp(const Partial &value, uint32_t lane, uint32_t count,
                              uint32_t present) {
#pragma nounroll
  for (uint32_t distance = count > 1 ? 1U << (31 - __builtin_clz(count - 1)) : 0; distance > 0;
       distance /= 2)
    combine_lanes(value, UINT64_MAX >> (64 - present), distance,
                  lane < distance && lane + distance < count);
}

/// Leaves in thread 0 the combination of the first `count` threads' values.
DAVIT_INLINE void reduce_team(const Partial &value, uint32_t count) {
  const uint32_t id = this_thread().id;
  if (!__davit_has_sub_groups() || (kWarpsNeedToBeInStep && __davit_is_scheduled())) {
    for (uint32_t left = count; left > 1;) {
      const uint32_t kept = (left + 1) / 2;
      const bool receives = id + kept < left;
      pass<kThreadPieceWords>((Word *)thread_slots, value.mine, id >= kept && id < left, id - kept,
                              value.other, receives, id, value.words);
      if (receives)
        value.combine(value.mine, value.other);
      left = kept;
    }
    return;
  }
  const uint32_t width = hardware::warp_size();
  const uint32_t lane = id & (width - 1);
  const uint32_t first = id - lane;
  const uint32_t present = min(width, this_thread().team_size - first);
#ifdef __SPIRV__
  // Sub-groups can be so narrow that their results fill several more.
  for (; count > width; count = (count + width - 1) / width) {
    if (first < count)
      reduce_warp(value, lane, min(count - first, width), present);
    pass<kThreadPieceWords>((Word *)thread_slots, value.mine, lane == 0 && id < count, id / width,
                            value.mine, id * width < count, id, value.words);
  }
  if (first == 0)
    reduce_warp(value, lane, count, present);
#else
  if (first + width <= count) [[likely]]
    reduce_whole_warp(value, lane);
  else
    reduce_warp(value, lane, max(count, first) - first, present);
  const uint32_t warps = (count + width - 1) / width;
  pass<kWarpPieceWords>((Word *)warp_slots, value.mine, lane == 0 && id < count, id / width,
                        value.mine, id < warps, id, value.words);
  if (first == 0)
    reduce_warp(value, lane, warps, present);
#endif
}

#ifdef __SPIRV__
// Some drivers have no fences. So the results pass through atomic operations, and the count waits
// for their answers, which orders them on such a GPU too.

/// Leaves a team's result, and counts the team in. True for the last.
DAVIT_INLINE bool deposit(Word *to, const Word *from, uint32_t words) {
  Word answers = 0;
  for (uint32_t i = 0; i < words; ++i)
    answers |= __scoped_atomic_exchange_n(to + i, from[i], __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
  const Word unknown_zero = launch_value(LaunchValue::Counters) % sizeof(Word);
  DeviceCounter &counter = launch_counters().teams_reduced;
  if (hardware::add_in_order(&counter.word, 1 + (answers & unknown_zero)) + 1 != team_count())
    return false;
  write(counter, 0);
  return true;
}

DAVIT_INLINE void see_deposits() {}

DAVIT_INLINE void withdraw(Word *to, Word *from, uint32_t words) {
  for (uint32_t i = 0; i < words; ++i)
    to[i] = __scoped_atomic_load_n(from + i, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE);
}
#else
DAVIT_INLINE bool deposit(Word *to, const Word *from, uint32_t words) {
  copy(to, from, words);
  return is_last_team_at(launch_counters().teams_reduced);
}

DAVIT_INLINE void see_deposits() { hardware::device_fence(); }
DAVIT_INLINE void withdraw(Word *to, Word *from, uint32_t words) { copy(to, from, words); }
#endif

} // namespace

/// True in the one thread whose `mine` now holds the team's result.
DAVIT_ENTRY bool __davit_reduce_team(Word *mine, Word *other, uint32_t bytes, Combiner combine) {
  if (!in_team())
    return true;
  reduce_team({mine, other, bytes / uint32_t{sizeof(Word)}, combine}, this_thread().team_size);
  return this_thread().id == 0;
}

/// Each team leaves its `value` in Scratch, and the last to arrive combines them all, in an order
/// that depends only on the geometry. True in the one thread that has put the total in `value`.
DAVIT_ENTRY bool __davit_reduce_teams(Word *value, Word *mine, Word *other, uint32_t bytes,
                                      Combiner combine) {
  Word *results = launch_pointer<Word>(LaunchValue::Scratch);
  const uint32_t teams = team_count();
  const uint32_t id = this_thread().id;
  if (teams == 1)
    return id == 0;
  const uint64_t words = bytes / sizeof(Word);
  bool last = false;
  if (id == 0) {
    last = deposit(results + team_number() * words, value, words);
    if (in_team())
      is_last_team = last;
  }
  team_barrier();
  if (in_team() ? !is_last_team : !last)
    return false;

  see_deposits();
  const uint32_t threads = this_thread().team_size;
  withdraw(mine, results + min(id, teams - 1) * words, words);
  // Counted, so that several loads are under way at once.
  const uint32_t more = id < teams ? (teams - 1 - id) / threads : 0;
  for (uint32_t round = 1; round <= more; ++round) {
    withdraw(other, results + (id + round * threads) * words, words);
    combine(mine, other);
  }
  if (in_team())
    reduce_team({mine, other, static_cast<uint32_t>(words), combine}, min(threads, teams));
  if (id == 0)
    copy(value, mine, words);
  return id == 0;
}

} // namespace davit
