// Loops that are handed out chunk by chunk: dynamic, guided and runtime schedules, and `ordered`.
#include "deviceRTL/counters.h"
#include "deviceRTL/loops.h"

namespace davit {
namespace {

// Both run on through all loops of a region.
DAVIT_TEAM_SHARED TeamCounter next_ticket;
DAVIT_TEAM_SHARED TeamCounter ordered_turn;

DAVIT_INLINE Schedule runtime_schedule(const Controls &controls) {
  constexpr uint32_t kMonotonic = 0x80000000;
  const uint32_t kind = controls.schedule_kind & ~kMonotonic;
  return kind == 2                     ? Schedule::Dynamic
         : kind == 3                   ? Schedule::Guided
         : controls.schedule_chunk > 0 ? Schedule::StaticChunked
                                       : Schedule::Static;
}

DAVIT_INLINE void dispatch_init(int32_t kind, Range range, int64_t chunk) {
  Thread &thread = this_thread();
  Dispatch &loop = thread.dispatch;
  Schedule schedule = schedule_of(kind);
  loop.is_ordered = schedule >= Schedule::FirstOrdered && schedule <= Schedule::LastOrdered;
  if (loop.is_ordered)
    schedule = without_order(schedule);
  if (schedule == Schedule::Runtime) {
    schedule = runtime_schedule(thread.controls);
    chunk = thread.controls.schedule_chunk;
  } else if (schedule != Schedule::Static && schedule != Schedule::Dynamic &&
             schedule != Schedule::Guided) {
    schedule = Schedule::StaticChunked;
  }
  loop.schedule = in_team() ? schedule : Schedule::Static;
  loop.begin = loop.next = range.begin;
  loop.end = range.end;
  loop.chunk = max<uint64_t>(min<uint64_t>(max<int64_t>(chunk, 1), range.end - range.begin), 1);
  if (loop.schedule == Schedule::StaticChunked)
    loop.next += min(thread.id * loop.chunk, loop.end - loop.next);
}

DAVIT_INLINE uint64_t next_length(const Dispatch &loop, uint32_t threads) {
  const uint64_t left = loop.end - loop.next;
  const uint64_t share = loop.schedule == Schedule::Guided ? divide(left, 2 * threads) : 0;
  return min(max(share, loop.chunk), left);
}

/// Every thread works out the same sequence of chunks, so the team shares only a counter. This
/// moves on to the chunk with that ticket, or else to the loop's end.
DAVIT_INLINE bool skip_to(Dispatch &loop, uint32_t ticket, uint32_t threads) {
  const uint64_t skipped = (ticket - loop.ticket) * loop.chunk;
  if (loop.schedule == Schedule::Guided) {
    for (; loop.ticket != ticket && loop.next < loop.end; ++loop.ticket)
      loop.next += next_length(loop, threads);
  } else if (skipped < loop.end - loop.next) {
    loop.next += skipped;
    loop.ticket = ticket;
  } else {
    loop.ticket += divide(loop.end - loop.next + loop.chunk - 1, loop.chunk);
    loop.next = loop.end;
  }
  return loop.next < loop.end;
}

/// Drawing blindly is quickest, but the last ticket that a thread draws is a later loop's. That
/// chunk is then put off until the thread gets there, which matters if it waits for others first.
DAVIT_INLINE bool draw_chunk(Dispatch &loop, uint32_t threads) {
  TeamCounter &counter = team_shared(next_ticket);
  if (__davit_may_wait() && !loop.has_spare_ticket) {
    for (uint32_t ticket = read(counter); skip_to(loop, ticket, threads); ticket = read(counter))
      if (change(counter, ticket, ticket + 1))
        return true;
    return false;
  }
  if (!loop.has_spare_ticket)
    loop.spare_ticket = add(counter, 1);
  loop.has_spare_ticket = !skip_to(loop, loop.spare_ticket, threads);
  return !loop.has_spare_ticket;
}

DAVIT_INLINE Range next_chunk(Dispatch &loop, Worker worker) {
  Range chunk{loop.next, loop.end};
  if (loop.schedule == Schedule::Static) {
    loop.next = loop.end;
    return block_of(chunk, worker);
  }
  const bool is_drawn = loop.schedule != Schedule::StaticChunked;
  if (is_drawn && !draw_chunk(loop, worker.count))
    return {};
  chunk = {loop.next, loop.next + next_length(loop, worker.count)};
  loop.next =
      is_drawn ? chunk.end : loop.next + min(worker.count * loop.chunk, loop.end - loop.next);
  loop.ticket += is_drawn;
  return chunk;
}

template <class T>
DAVIT_INLINE int32_t dispatch_next(int32_t *is_last, T *lower, T *upper, T *stride) {
  Dispatch &loop = this_thread().dispatch;
  Range chunk{loop.next, loop.end};
  if (in_team())
    chunk = next_chunk(loop, as_thread());
  else
    loop.next = loop.end;
  if (chunk.begin >= chunk.end) {
    loop.ordered_before += loop.is_ordered ? loop.end - loop.begin : 0;
    return 0;
  }
  loop.ordered_turn = loop.ordered_before + (chunk.begin - loop.begin);
  loop.has_passed_turn = false;
  *is_last = chunk.end == loop.end;
  *lower = chunk.begin;
  *upper = chunk.end - 1;
  *stride = 1;
  return 1;
}

DAVIT_INLINE void await_turn() {
  if (in_team())
    await(team_shared(ordered_turn), this_thread().dispatch.ordered_turn);
}

DAVIT_INLINE void pass_turn() {
  Dispatch &loop = this_thread().dispatch;
  if (in_team())
    signal(team_shared(ordered_turn), ++loop.ordered_turn);
  loop.has_passed_turn = true;
}

/// Clang calls this after each iteration of an ordered loop, which need not have taken its turn.
DAVIT_INLINE void end_iteration() {
  Dispatch &loop = this_thread().dispatch;
  if (!loop.has_passed_turn) {
    await_turn();
    pass_turn();
  }
  loop.has_passed_turn = false;
}

} // namespace

/// Comes before a region that may have such a loop, and at the start of an ompx_bare kernel.
DAVIT_ENTRY void __davit_prepare_dispatch(bool starts_team) {
  if (!starts_team)
    return;
  team_shared(next_ticket) = {};
  team_shared(ordered_turn) = {};
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define DAVIT_LOOP_ENTRIES(suffix, T, Signed)                                                      \
  DAVIT_ENTRY void __kmpc_dispatch_init_##suffix(Location *, int32_t, int32_t kind, T lower,       \
                                                 T upper, Signed, Signed chunk) {                  \
    dispatch_init(kind, {static_cast<uint64_t>(lower), static_cast<uint64_t>(upper) + 1}, chunk);  \
  }                                                                                                \
  DAVIT_ENTRY int32_t __kmpc_dispatch_next_##suffix(Location *, int32_t, int32_t *is_last,         \
                                                    T *lower, T *upper, T *stride) {               \
    return dispatch_next(is_last, lower, upper, stride);                                           \
  }                                                                                                \
  DAVIT_ENTRY void __kmpc_dispatch_fini_##suffix(Location *, int32_t) { end_iteration(); }
// NOLINTEND(bugprone-macro-parentheses)

DAVIT_LOOP_ENTRIES(4, int32_t, int32_t)
DAVIT_LOOP_ENTRIES(4u, uint32_t, int32_t)
DAVIT_LOOP_ENTRIES(8, int64_t, int64_t)
DAVIT_LOOP_ENTRIES(8u, uint64_t, int64_t)

DAVIT_ENTRY void __kmpc_dispatch_deinit(Location *, int32_t) {}
DAVIT_ENTRY void __kmpc_ordered(Location *, int32_t) { await_turn(); }
DAVIT_ENTRY void __kmpc_end_ordered(Location *, int32_t) { pass_turn(); }

} // namespace davit
