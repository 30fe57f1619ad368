// Threads that wait for each other elsewhere than at a barrier.
// UNSUPPORTED: rusticl
// WHY: Rusticl has no 64-bit atomics.
#include "../device/device_test.h"

enum { kThreads = 6, kTurns = 20 };

#pragma omp begin declare target
__attribute__((noinline)) static void enter(omp_lock_t *lock) { omp_set_lock(lock); }
__attribute__((noinline)) static void leave(omp_lock_t *lock) { omp_unset_lock(lock); }

static void await_value(int *word, int value) {
  for (int seen = value - 1; seen != value;) {
#pragma omp atomic read acquire
    seen = *word;
  }
}
#pragma omp end declare target

static void flags_and_locks(void) {
#pragma omp target thread_limit(kThreads)
  {
    int baton = kThreads - 1, digits = 0, guarded = 0, finished = 0;
    omp_lock_t lock;
    omp_init_lock(&lock);
    NOTE_DEVICE();
#pragma omp parallel num_threads(kThreads)
    {
      // The last thread goes first, so running them in order would never end.
      const int me = omp_get_thread_num();
      await_value(&baton, me);
      digits = 10 * digits + me;
#pragma omp atomic write release
      baton = me - 1;

      while (!omp_test_lock(&lock)) {
      }
      guarded += 1;
      leave(&lock);
#pragma omp barrier
      if (me == 3)
        enter(&lock);
#pragma omp barrier
      if (me != 3)
        enter(&lock);
      guarded = me == 3 ? guarded * 100 : guarded + 1;
      leave(&lock);

      // A dynamic loop does not need all threads to have come to it.
      if (me == 0)
        await_value(&finished, kTurns);
#pragma omp for schedule(dynamic) nowait
      for (int i = 0; i < kTurns; ++i) {
#pragma omp atomic
        ++finished;
      }
    }
    omp_destroy_lock(&lock);
    EXPECT(digits == 543210);
    EXPECT(guarded == 100 * kThreads + kThreads - 1);
  }
}

static void ordered_loops(void) {
#pragma omp target thread_limit(kThreads)
  {
    int next = 0, paths[4][kThreads];
#pragma omp parallel num_threads(kThreads)
    {
#pragma omp for schedule(guided) nowait
      for (int i = 0; i < kTurns; ++i)
        EXPECT(omp_get_num_threads() == kThreads);
#pragma omp for ordered schedule(static, 1)
      for (int i = 0; i < kTurns; ++i) {
        EXPECT(omp_get_thread_num() == i % kThreads);
        if (i % 3 != 1) {
#pragma omp ordered
          next = next <= i ? i + 1 : -kTurns;
        }
      }
#pragma omp for ordered
      for (int i = 0; i < 5; ++i) {
#pragma omp ordered
        next = 10 * next + i;
      }
#pragma omp for ordered(2) schedule(static, 1)
      for (int y = 0; y < 4; ++y)
        for (int x = 0; x < kThreads; ++x) {
#pragma omp ordered depend(sink : y - 1, x) depend(sink : y, x - 1)
          paths[y][x] = y && x ? paths[y - 1][x] + paths[y][x - 1] : 1;
#pragma omp ordered depend(source)
        }
    }
    EXPECT(next == 1901234);
    EXPECT(paths[3][kThreads - 1] == 56);
  }
}

static void teams_with_a_spin_lock(void) {
  int is_held = 0, total = 0;
#pragma omp target teams distribute map(is_held, total)
  for (int i = 1; i <= 70; ++i) {
    int was_held = 0;
    do {
#pragma omp atomic capture seq_cst
      {
        was_held = is_held;
        is_held = 1;
      }
    } while (was_held);
    total += i;
#pragma omp atomic write seq_cst
    is_held = 0;
  }
  CHECK_EQ(total, 70 * 71 / 2);
}

static void detached_tasks(void) {
  int value = 1, first = 0, second = 0;
#pragma omp target parallel num_threads(2) map(value, first, second)
#pragma omp single
  {
    omp_event_handle_t event;
    omp_depend_t writes;
#pragma omp depobj(writes) depend(out : value)
#pragma omp task detach(event) depend(depobj : writes)
    {
    }
#pragma omp task depend(inout : value)
    first = value++;
#pragma omp task depend(in : value)
    second = value;
    value = 7;
    omp_fulfill_event(event);
#pragma omp taskwait
#pragma omp depobj(writes) destroy
  }
  CHECK_EQ(first, 7);
  CHECK_EQ(second, 8);
}

int main(void) {
  flags_and_locks();
  ordered_loops();
  teams_with_a_spin_lock();
  detached_tasks();
  return device_result();
}
