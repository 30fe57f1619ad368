// Dividing loops among teams and threads. Clang numbers iterations upwards from zero in steps of
// one, so all four of its integer types share one unsigned implementation.
#include "deviceRTL/thread.h"

namespace davit {

/// GPUs divide in software, several times faster in 32 bits.
DAVIT_ENTRY uint64_t __davit_divide(uint64_t dividend, uint64_t divisor) {
  if (!__davit_is_cpu_shape() && (dividend | divisor) >> 32 == 0) [[likely]]
    return static_cast<uint32_t>(dividend) / static_cast<uint32_t>(divisor);
  return dividend / divisor;
}

namespace {

/// One of those that a loop is divided among. An `id` of `count` or more gets nothing.
struct Worker {
  uint64_t id;
  uint64_t count;
};

struct Range {
  uint64_t begin;
  uint64_t end;
};

DAVIT_INLINE Worker as_team() { return {hardware::group_id(), hardware::group_count()}; }

// Threads that move in lock step, or take turns on one core, cannot wait for each other's
// iterations. So the first thread runs the whole of a loop with dependences.
DAVIT_INLINE Worker as_thread() {
  if (!in_team())
    return {0, 1};
  const Thread &thread = this_thread();
  if (thread.in_doacross)
    return {thread.id == 0 ? 0 : UINT64_MAX, 1};
  return {thread.id, thread.team_size};
}

DAVIT_INLINE Worker in_grid(Worker thread) {
  const Worker team = as_team();
  return {team.id * thread.count + thread.id, team.count * thread.count};
}

/// Blocks differ in length by at most one. An empty one lies at the end of the loop.
DAVIT_INLINE Range block_of(Range loop, Worker worker) {
  if (worker.id >= worker.count)
    return {loop.end, loop.end};
  const uint64_t length = __davit_divide(loop.end - loop.begin, worker.count);
  const uint64_t longer = loop.end - loop.begin - length * worker.count;
  const uint64_t begin = loop.begin + worker.id * length + min(worker.id, longer);
  return {begin, begin + length + (worker.id < longer)};
}

template <class T>
DAVIT_INLINE void static_init(Worker worker, int32_t kind, int32_t *is_last, T *lower, T *upper,
                              T *stride, T requested_chunk) {
  const Range loop{static_cast<uint64_t>(*lower), static_cast<uint64_t>(*upper) + 1};
  const uint64_t trips = loop.end - loop.begin;
  const Schedule schedule = schedule_of(kind);
  Range mine;
  if (schedule == Schedule::Static || schedule == Schedule::Distribute) {
    mine = block_of(loop, worker);
    *stride = max<uint64_t>(loop.end - mine.begin, 1);
    *is_last = mine.begin < mine.end && mine.end == loop.end;
  } else {
    const uint64_t chunk = min<uint64_t>(max<T>(requested_chunk, 1), max<uint64_t>(trips, 1));
    const uint64_t last_chunk = __davit_divide(trips - 1, chunk);
    mine.begin = worker.id <= last_chunk ? loop.begin + worker.id * chunk : loop.end;
    mine.end = min(mine.begin + chunk, loop.end);
    // No further than the end, so that Clang's additions stay in range where they can.
    *stride = max<uint64_t>(min(chunk * worker.count, loop.end - mine.begin), 1);
    *is_last = last_chunk - __davit_divide(last_chunk, worker.count) * worker.count == worker.id;
  }
  *lower = mine.begin;
  *upper = mine.end - 1;
}

/// The number of the next chunk of the team's dynamic or guided loop.
DAVIT_TEAM_SHARED uint32_t next_ticket;

DAVIT_INLINE Schedule runtime_schedule(const Controls &controls) {
  constexpr uint32_t kMonotonic = 0x80000000;
  const uint32_t kind = controls.schedule_kind & ~kMonotonic;
  return kind == 2                     ? Schedule::Dynamic
         : kind == 3                   ? Schedule::Guided
         : controls.schedule_chunk > 0 ? Schedule::StaticChunked
                                       : Schedule::Static;
}

DAVIT_INLINE void dispatch_init(int32_t kind, Range loop, int64_t chunk) {
  Thread &thread = this_thread();
  Schedule schedule = schedule_of(kind);
  // The barriers depend on `kind` alone, which is a constant.
  const bool ordered = schedule >= Schedule::FirstOrdered && schedule <= Schedule::LastOrdered;
  if (in_team() && !ordered && schedule != Schedule::Auto) {
    team_barrier();
    if (thread.id == 0)
      next_ticket = 0;
    team_barrier();
  }
  if (schedule == Schedule::Runtime) {
    schedule = runtime_schedule(thread.controls);
    chunk = thread.controls.schedule_chunk;
  }
  if (ordered || thread.in_doacross) { // On the first thread alone: see as_thread.
    loop.begin = thread.id == 0 ? loop.begin : loop.end;
    schedule = Schedule::FirstOrdered;
  } else if (schedule == Schedule::Auto) {
    schedule = Schedule::StaticChunked;
  }
  thread.dispatch = {loop.begin, loop.end, static_cast<uint64_t>(max<int64_t>(chunk, 1)), 0,
                     schedule};
}

DAVIT_INLINE uint32_t take_ticket() {
  return __scoped_atomic_fetch_add(&next_ticket, 1, __ATOMIC_RELAXED, __MEMORY_SCOPE_WRKGRP);
}

/// Every thread works out the same sequence of chunks, so the team shares only a counter.
DAVIT_INLINE Range next_chunk(Dispatch &loop, const Thread &thread) {
  Range chunk{loop.next, loop.end};
  if (!in_team() || loop.schedule == Schedule::FirstOrdered) {
    loop.next = loop.end;
  } else if (loop.schedule == Schedule::Static) {
    chunk = block_of(chunk, {thread.id, thread.team_size});
    loop.next = loop.end;
  } else if (loop.schedule == Schedule::Guided) {
    for (const uint32_t mine = take_ticket(); loop.ticket <= mine; ++loop.ticket) {
      const uint64_t left = loop.end - loop.next;
      const uint64_t share = __davit_divide(left, 2 * thread.team_size);
      chunk = {loop.next, loop.next + min(max(share, loop.chunk), left)};
      loop.next = chunk.end;
    }
  } else {
    const uint32_t mine = loop.schedule == Schedule::Dynamic ? take_ticket()
                          : loop.ticket == 0                 ? thread.id
                                                             : loop.ticket + thread.team_size - 1;
    const uint64_t length = min(loop.chunk, loop.end - loop.next);
    chunk.begin = loop.next + min((mine - loop.ticket) * length, loop.end - loop.next);
    chunk.end = chunk.begin + min(length, loop.end - chunk.begin);
    loop.next = chunk.end;
    loop.ticket = mine + 1;
  }
  return chunk;
}

template <class T>
DAVIT_INLINE int32_t dispatch_next(int32_t *is_last, T *lower, T *upper, T *stride) {
  Thread &thread = this_thread();
  const Range chunk = next_chunk(thread.dispatch, thread);
  if (chunk.begin >= chunk.end)
    return 0;
  *is_last = chunk.end == thread.dispatch.end;
  *lower = chunk.begin;
  *upper = chunk.end - 1;
  *stride = 1;
  return 1;
}

} // namespace

/// For the loops that davit-link rebuilds. Narrows `first` and `last`, which are inclusive, to the
/// caller's part, and says whether it has any.
DAVIT_ENTRY bool __davit_share_loop(Sharing sharing, uint64_t *first, uint64_t *last,
                                    uint64_t *step, int32_t *is_last) {
  const Worker worker =
      sharing == Sharing::BlockPerTeam     ? as_team()
      : sharing == Sharing::CyclicInGrid   ? in_grid({this_thread().id, this_thread().team_size})
      : sharing == Sharing::ThreadsAsTeams ? in_grid({group_thread(), group_size()})
                                           : as_thread();
  if (sharing == Sharing::BlockPerTeam || sharing == Sharing::BlockPerThread) {
    const Range mine = block_of({*first, *last + 1}, worker);
    *is_last = mine.begin < mine.end && mine.end == *last + 1;
    *first = mine.begin;
    *last = mine.end - 1;
    *step = 1;
    return mine.begin < mine.end;
  }
  const uint64_t span = *last - *first;
  *is_last = span - __davit_divide(span, worker.count) * worker.count == worker.id;
  *first += worker.id;
  *step = worker.count;
  return worker.id <= span;
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type.
#define DAVIT_LOOP_ENTRIES(suffix, T, Signed)                                                      \
  DAVIT_ENTRY void __kmpc_for_static_init_##suffix(Location *, int32_t, int32_t kind,              \
                                                   int32_t *is_last, T *lower, T *upper,           \
                                                   T *stride, Signed, Signed chunk) {              \
    const bool distribute = schedule_of(kind) >= Schedule::DistributeChunked;                      \
    static_init<T>(distribute ? as_team() : as_thread(), kind, is_last, lower, upper, stride,      \
                   chunk);                                                                         \
  }                                                                                                \
  DAVIT_ENTRY void __kmpc_distribute_static_init_##suffix(Location *, int32_t, int32_t kind,       \
                                                          int32_t *is_last, T *lower, T *upper,    \
                                                          T *stride, Signed, Signed chunk) {       \
    static_init<T>(as_team(), kind, is_last, lower, upper, stride, chunk);                         \
  }                                                                                                \
  DAVIT_ENTRY void __kmpc_dispatch_init_##suffix(Location *, int32_t, int32_t kind, T lower,       \
                                                 T upper, Signed, Signed chunk) {                  \
    dispatch_init(kind, {static_cast<uint64_t>(lower), static_cast<uint64_t>(upper) + 1}, chunk);  \
  }                                                                                                \
  DAVIT_ENTRY int32_t __kmpc_dispatch_next_##suffix(Location *, int32_t, int32_t *is_last,         \
                                                    T *lower, T *upper, T *stride) {               \
    return dispatch_next(is_last, lower, upper, stride);                                           \
  }                                                                                                \
  DAVIT_ENTRY void __kmpc_dispatch_fini_##suffix(Location *, int32_t) {}
// NOLINTEND(bugprone-macro-parentheses)

DAVIT_LOOP_ENTRIES(4, int32_t, int32_t)
DAVIT_LOOP_ENTRIES(4u, uint32_t, int32_t)
DAVIT_LOOP_ENTRIES(8, int64_t, int64_t)
DAVIT_LOOP_ENTRIES(8u, uint64_t, int64_t)

DAVIT_ENTRY void __kmpc_for_static_fini(Location *, int32_t) {}
DAVIT_ENTRY void __kmpc_distribute_static_fini(Location *, int32_t) {}
DAVIT_ENTRY void __kmpc_dispatch_deinit(Location *, int32_t) {}

// One thread runs these loops in order, so there is never anything to wait for.
DAVIT_ENTRY void __kmpc_ordered(Location *, int32_t) {}
DAVIT_ENTRY void __kmpc_end_ordered(Location *, int32_t) {}
DAVIT_ENTRY void __kmpc_doacross_wait(Location *, int32_t, const int64_t *) {}
DAVIT_ENTRY void __kmpc_doacross_post(Location *, int32_t, const int64_t *) {}
DAVIT_ENTRY void __kmpc_doacross_init(Location *, int32_t, int32_t, const void *) {
  this_thread().in_doacross = true;
}
DAVIT_ENTRY void __kmpc_doacross_fini(Location *, int32_t) { this_thread().in_doacross = false; }

} // namespace davit
