// Variables that cannot stay on the hardware's stack.
// RUN: KMP_TEAMS_THREAD_LIMIT=300 passes %exe
#include "../device/device_test.h"

#include <stdint.h>

enum { kThreads = 4, kManyTeams = 300, kMebibyte = 1 << 20 };

#pragma omp begin declare target
__attribute__((noinline)) static void publish(int **table, int *mine) {
  table[omp_get_thread_num()] = mine;
}

__attribute__((noinline)) static int is_aligned(const volatile void *address, uintptr_t alignment) {
  const volatile uintptr_t bits = (uintptr_t)address;
  return bits % alignment == 0;
}
#pragma omp end declare target

static void private_to_threads(int one) {
#pragma omp target thread_limit(kThreads)
  {
    NOTE_DEVICE();
    int *table[kThreads], in_team_memory[3];
    _Alignas(512) char far_apart[3];
#pragma omp parallel num_threads(kThreads) private(in_team_memory)                                 \
    allocate(omp_pteam_mem_alloc : in_team_memory)
    {
      const int me = omp_get_thread_num(), other = (me + 1) % kThreads;
      int lent[2] = {0, me};
      _Alignas(1024) int large[20000];
      publish(table, lent);
      large[19998 + one] = in_team_memory[one] = me;
#pragma omp barrier
      EXPECT(table[other][1] == other);
      EXPECT(large[19999] == me && in_team_memory[1] == me);
      EXPECT(is_aligned(large, 1024) && is_aligned(far_apart, 512));
#pragma omp barrier
    }
  }
}

/// Together they need more than a launch's workspace.
static void teams_in_batches(int one) {
  int seen[kManyTeams] = {0}, tickets = 0;
#pragma omp target teams num_teams(kManyTeams) map(seen) firstprivate(one)
  {
    char work[kMebibyte];
    for (int i = 0; i < 4; ++i)
      work[(long)i * one * (kMebibyte / 4)] = (char)(omp_get_team_num() % 100 + i);
    seen[omp_get_team_num()] = omp_get_num_teams() + work[(long)one * (kMebibyte / 2)];
  }
  for (int team = 0; team < kManyTeams; ++team)
    CHECK_EQ(seen[team], kManyTeams + team % 100 + 2);

  int taken[12] = {0};
#pragma omp target map(taken) firstprivate(tickets)
#pragma omp teams distribute num_teams(3)
  for (int i = 0; i < 12; ++i) {
    int ticket;
#pragma omp atomic capture
    ticket = tickets++;
    taken[ticket] = 1;
  }
  CHECK_EQ(taken[11], 1);
}

typedef struct {
  int storage, *value;
} Bound;
#pragma omp begin declare target
static void start(Bound *bound) { *bound = (Bound){0, &bound->storage}; }
#pragma omp end declare target
#pragma omp declare reduction(add:Bound : *omp_out.value += *omp_in.value)                         \
    initializer(start(&omp_priv))

static void reductions_in_place(void) {
  static int bins[6000];
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(3) reduction(+ : bins)
  for (int i = 0; i < 100; ++i)
    bins[i % 2 * 5999] += i;
  CHECK_EQ(bins[0], 2450);
  CHECK_EQ(bins[5999], 2500);

#pragma omp target thread_limit(kThreads)
  {
    Bound total;
    start(&total);
#pragma omp parallel for num_threads(kThreads) reduction(add : total)
    for (int i = 0; i < 10; ++i)
      *total.value += i;
    EXPECT(total.storage == 45);
  }
}

/// A thread's state from one iteration to the next shows how many threads there are.
static void carried_state(void) {
  int before[9], count = 0;
#pragma omp target parallel for num_threads(3) schedule(static, 3) firstprivate(count) map(before)
  for (int i = 0; i < 9; ++i)
    before[i] = count++;
  for (int i = 0; i < 9; ++i)
    CHECK_EQ(before[i], i % 3);
}

int main(int argc, char **argv) {
  (void)argv;
  private_to_threads(argc);
  teams_in_batches(argc);
  reductions_in_place();
  carried_state();
  return device_result();
}
