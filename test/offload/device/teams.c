// Teams of several threads in SPMD and generic mode: barriers, shared data, nesting and the
// queries. At -O0 -g too, where Clang's code has another form.
// BUILD: %cc -O2 %s -o %exe && %cc -O0 -g %s -o %out/debug
// RUN: passes %exe && passes %out/debug
#include "device_test.h"

enum { kTeams = 3, kThreads = 6 };

/// Each thread passes values round the ring, so a missing barrier or a private `ring` shows.
static void rotate(int *ring, int salt) {
  const int me = omp_get_thread_num(), size = omp_get_num_threads();
  int value = me + salt;
  for (int round = 1; round <= 3; ++round) {
    ring[me] = value;
#pragma omp barrier
    value = ring[(me + 1) % size];
#pragma omp barrier
    EXPECT(value == (me + round) % size + salt);
  }
}

static void spmd(void) {
  int ring[kThreads], seen[kThreads] = {0};
#pragma omp target parallel num_threads(kThreads)
  {
    const int me = omp_get_thread_num();
    seen[me] = omp_get_num_threads();
    rotate(ring, 10);
    EXPECT(omp_in_parallel() && omp_get_level() == 1 && omp_get_active_level() == 1);
    EXPECT(omp_get_num_teams() == 1 && omp_get_team_num() == 0);
    int inner_runs = 0, inner_size = 0;
#pragma omp parallel num_threads(2) reduction(+ : inner_runs)
    {
      ++inner_runs;
#pragma omp single
      inner_size = omp_get_num_threads();
      EXPECT(omp_get_level() == 2 && omp_get_thread_num() < inner_size);
      EXPECT(omp_get_ancestor_thread_num(1) == me && omp_get_team_size(1) == kThreads);
      EXPECT(omp_get_ancestor_thread_num(0) == 0 && omp_get_ancestor_thread_num(3) == -1);
    }
    EXPECT(inner_runs == inner_size && omp_get_thread_num() == me);
  }
  for (int i = 0; i < kThreads; ++i)
    CHECK_EQ(seen[i], kThreads);
}

static void generic(int rounds) {
  int serial_runs[kTeams] = {0}, sums[kTeams] = {0}, sizes[kTeams], teams = 0;
#pragma omp target teams num_teams(kTeams) thread_limit(kThreads) map(teams)
  {
    const int team = omp_get_team_num();
    int ring[kThreads];
    if (team == 0)
      teams = omp_get_num_teams();
    EXPECT(omp_get_thread_limit() <= kThreads);
    // Teams differ in how many parallel regions they run.
    for (int round = 0; round < rounds + team; ++round) {
      ++serial_runs[team];
      EXPECT(!omp_in_parallel() && omp_get_num_threads() == 1 && omp_get_level() == 0);
#pragma omp parallel
      {
        rotate(ring, 100 * team + round);
#pragma omp atomic
        ++sums[team];
#pragma omp masked
        sizes[team] = omp_get_num_threads();
        EXPECT(omp_get_team_num() == team);
      }
    }
  }
  CHECK(teams >= 1 && teams <= kTeams);
  for (int team = 0; team < teams; ++team) {
    CHECK_EQ(serial_runs[team], rounds + team);
    CHECK_EQ(sums[team], (rounds + team) * sizes[team]);
  }
}

static int team_size(int wanted, int parallel) {
  int size = 0;
#pragma omp parallel num_threads(wanted) if (parallel)
#pragma omp atomic
  ++size;
  return size;
}

static void control_variables(int three) {
  const int device = omp_get_default_device(), devices = omp_get_num_devices();
#pragma omp target thread_limit(kThreads)
  {
    NOTE_DEVICE();
    EXPECT(omp_get_device_num() == device && omp_get_initial_device() == devices);
    EXPECT(omp_get_num_procs() >= 1 && omp_get_max_active_levels() >= 1);
    EXPECT(team_size(three, 1) == 3 && team_size(three, 0) == 1);
    omp_set_num_threads(three - 1);
    EXPECT(omp_get_max_threads() == 2);
#pragma omp parallel
    {
      EXPECT(omp_get_num_threads() == 2);
      omp_set_num_threads(4 + omp_get_thread_num());
      EXPECT(omp_get_max_threads() == 4 + omp_get_thread_num());
    }
    EXPECT(omp_get_max_threads() == 2);
    omp_sched_t kind;
    int chunk;
    omp_set_schedule(omp_sched_dynamic, three);
    omp_get_schedule(&kind, &chunk);
    EXPECT(kind == omp_sched_dynamic && chunk == 3);
    omp_set_dynamic(0);
    EXPECT(!omp_get_dynamic() && !omp_get_cancellation() && !omp_in_final());
  }
}

int main(void) {
  spmd();
  generic(2);
  control_variables(3);
  return device_result();
}
