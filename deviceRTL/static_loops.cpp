// Dividing statically scheduled loops among teams and threads.
#include "deviceRTL/loops.h"

namespace davit {

namespace {

DAVIT_INLINE Worker as_team() { return {team_number(), team_count()}; }

DAVIT_INLINE Worker in_grid(Worker thread) {
  const Worker team = as_team();
  return {team.id * thread.count + thread.id, team.count * thread.count};
}

template <class T>
DAVIT_INLINE void static_init(Worker worker, int32_t kind, int32_t *is_last, T *lower, T *upper,
                              T *stride, T requested_chunk) {
  const Range loop{static_cast<uint64_t>(*lower), static_cast<uint64_t>(*upper) + 1};
  const uint64_t trips = loop.end - loop.begin;
  const Schedule schedule = schedule_of(kind);
  Range mine;
  if (schedule == Schedule::OverGrid)
    worker = in_grid(as_thread());
  if (schedule == Schedule::Static || schedule == Schedule::Distribute ||
      (schedule >= Schedule::OverGrid && requested_chunk == 0)) {
    mine = block_of(loop, worker);
    *stride = max<uint64_t>(loop.end - mine.begin, 1);
    *is_last = mine.begin < mine.end && mine.end == loop.end;
  } else {
    const uint64_t chunk = min<uint64_t>(max<T>(requested_chunk, 1), max<uint64_t>(trips, 1));
    const uint64_t last_chunk = divide(trips - 1, chunk);
    mine.begin = worker.id <= last_chunk ? loop.begin + worker.id * chunk : loop.end;
    mine.end = min(mine.begin + chunk, loop.end);
    // No further than the end, so that Clang's additions stay in range where they can.
    *stride = max<uint64_t>(min(chunk * worker.count, loop.end - mine.begin), 1);
    *is_last = last_chunk - divide(last_chunk, worker.count) * worker.count == worker.id;
  }
  *lower = mine.begin;
  *upper = mine.end - 1;
}

} // namespace

/// In a single pass, every count of iterations fits in 32 bits.
DAVIT_ENTRY uint64_t __davit_divide(uint64_t dividend, uint64_t divisor, bool is_single_pass) {
  return is_single_pass ? static_cast<uint32_t>(dividend) / static_cast<uint32_t>(divisor)
                        : divide(dividend, divisor);
}

/// After the first, with `span` iterations to go.
DAVIT_ENTRY uint64_t __davit_passes_left(uint64_t span, uint64_t step) {
  return span < step ? 0 : divide(span, step);
}

/// davit-link answers this, and learns from it how long the loop is. True only where the runtime
/// has made sure that there is a worker for each iteration.
extern "C" [[gnu::const]] bool __davit_single_pass(Sharing sharing, uint64_t span);

DAVIT_ENTRY bool __davit_is_single_pass(Sharing sharing, const uint64_t *first,
                                        const uint64_t *last) {
  const bool is_for_threads =
      sharing != Sharing::BlockPerTeam && sharing < Sharing::CyclicOverThreadsAsTeams;
  return !__davit_is_cpu_shape() && (in_team() || !is_for_threads) &&
         __davit_single_pass(sharing, *last - *first);
}

/// For a loop over the whole grid, whose teams have `threads` each.
DAVIT_ENTRY void __davit_find_last_team(uint64_t span, uint32_t threads, int32_t *is_last) {
  const uint64_t round = divide(span, threads);
  *is_last = round - divide(round, team_count()) * team_count() == team_number();
}

/// For the loops that davit-link rebuilds. Narrows `first` and `last`, which are inclusive, to the
/// caller's part, and says whether it has any.
DAVIT_ENTRY bool __davit_share_loop(Sharing sharing, bool is_single_pass, uint64_t *first,
                                    uint64_t *last, uint64_t *step, int32_t *is_last) {
  if (is_single_pass) {
    const auto team = static_cast<int32_t>(team_number());
    const uint32_t id =
        sharing == Sharing::BlockPerTeam
            ? team
            : team * static_cast<int32_t>(group_size()) + static_cast<int32_t>(group_thread());
    const auto span = static_cast<uint32_t>(*last - *first);
    *is_last = id == span;
    *last = *first += id;
    *step = 1;
    return id <= span;
  }
  const Worker worker = sharing == Sharing::BlockPerTeam   ? as_team()
                        : sharing == Sharing::CyclicInGrid ? in_grid(as_thread())
                        : sharing >= Sharing::CyclicOverThreadsAsTeams
                            ? in_grid({group_thread(), group_size()})
                            : as_thread();
  if (is_by_blocks(sharing)) {
    const Range mine = block_of({*first, *last + 1}, worker);
    *is_last = mine.begin < mine.end && mine.end == *last + 1;
    *first = mine.begin;
    *last = mine.end - 1;
    *step = 1;
    return mine.begin < mine.end;
  }
  const uint64_t span = *last - *first;
  *is_last = span - divide(span, worker.count) * worker.count == worker.id;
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
  }
// NOLINTEND(bugprone-macro-parentheses)

DAVIT_LOOP_ENTRIES(4, int32_t, int32_t)
DAVIT_LOOP_ENTRIES(4u, uint32_t, int32_t)
DAVIT_LOOP_ENTRIES(8, int64_t, int64_t)
DAVIT_LOOP_ENTRIES(8u, uint64_t, int64_t)

DAVIT_ENTRY void __kmpc_for_static_fini(Location *, int32_t) {}
DAVIT_ENTRY void __kmpc_distribute_static_fini(Location *, int32_t) {}

} // namespace davit
