// The ways in which davit-link can make a group run a region, each on code that forces it.
// DEVICES: gpu-shape || intel-cpu
#include "device_test.h"

#include <climits>

struct Pair {
  long values[6];
};

[[gnu::noinline]] static Pair make_pair(long seed) {
  Pair pair;
  for (long &value : pair.values)
    value = seed++;
  return pair;
}

#pragma omp begin declare target
static int own_number() { return omp_get_thread_num(); }
static int no_number() { return -1; }
static int (*const numberings[])() = {own_number, no_number};
#pragma omp end declare target

/// The leader alone must run the code between regions: it uses the result of an atomic.
static void leader_only(int threads) {
  int ticket = 0, seen[3] = {};
#pragma omp target map(ticket, seen)
  {
    NOTE_DEVICE();
    for (int round = 0; round < 3; ++round) {
      int mine, count = 0;
#pragma omp atomic capture
      mine = ticket++;
      Pair pair = make_pair(mine);
      // The second barrier is one that the threads left out must pass too.
#pragma omp parallel num_threads(threads + round)
      {
#pragma omp atomic
        ++count;
#pragma omp barrier
        EXPECT(count == omp_get_num_threads());
        EXPECT(numberings[ticket > 9]() == omp_get_thread_num());
#pragma omp barrier
#pragma omp masked
        pair.values[mine] += 100;
      }
      seen[round] = count * 1000 + pair.values[mine];
    }
  }
  for (int round = 0; round < 3; ++round)
    CHECK_EQ(seen[round], (threads + round) * 1000 + 100 + 2 * round);
}

/// All threads run the code between regions, which reads and writes memory, and one array is too
/// large for group memory.
static void replicated(int length) {
  int state[2] = {0, 0};
#pragma omp target teams num_teams(2) thread_limit(5) map(state)
  {
    int large[6000];
    int *mine = &state[omp_get_team_num()];
    while (*mine < 4) {
      large[0] = ++*mine;
#pragma omp parallel for
      for (int i = 1; i < length; ++i)
        large[i] = large[0] + omp_in_parallel() * i;
      *mine += large[length - 1] - large[0] - omp_get_thread_num() > 0;
    }
  }
  CHECK(state[0] == 4 && state[1] == 4);
}

/// Each thread reads a variable on its neighbour's stack.
static void published() {
  int *addresses[4];
#pragma omp target parallel num_threads(4) map(alloc : addresses)
  {
    const int id = omp_get_thread_num(), next = (id + 1) % omp_get_num_threads();
    int mine = 10 * id;
    addresses[id] = &mine;
#pragma omp barrier
    EXPECT(*addresses[next] == 10 * next);
#pragma omp barrier
  }
}

/// Indices are carried, not divided out, whenever there are fewer threads than iterations.
static void collapsed(int depth, int height, int width) {
  int hits[3][5][7] = {};
#pragma omp target teams distribute parallel for collapse(3) num_teams(2) thread_limit(4) map(hits)
  for (int z = 0; z < depth; ++z)
    for (long y = 2 * height; y > 0; y -= 2)
      for (unsigned x = 3; x < 3U + width; ++x)
        hits[z][y / 2 - 1][x - 3] += 1;
  // Without a parallel region, each thread plays a team.
#pragma omp target teams distribute collapse(2) map(hits)
  for (int z = 0; z < depth; ++z)
    for (int y = 0; y < height; ++y) {
      int large[400];
      for (int x = 0; x < 400; ++x)
        large[x] = z + y + x;
      for (int x = 0; x < width; ++x)
        hits[z][y][x] += large[x * width] - (z + y + x * width) + 10;
    }
  for (int z = 0; z < 3; ++z)
    for (int y = 0; y < 5; ++y)
      for (int x = 0; x < 7; ++x)
        CHECK_EQ(hits[z][y][x], z < depth && y < height && x < width ? 11 : 0);
}

/// One team runs its iterations in order, and a counter may end at its type's limit.
static void limits(int last) {
  int chain[40] = {1};
#pragma omp target teams distribute num_teams(1) map(chain)
  for (int i = 1; i < 40; ++i)
    chain[i] = chain[i - 1] + 1;
  CHECK_EQ(chain[39], 40);
  long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = last - 70; i < last; ++i)
    sum += last - i;
  CHECK_EQ(sum, 70 * 71 / 2);
}

/// Resuming after the region enters the loop in its middle.
static void region_under_a_condition_in_a_loop() {
  int threads = 0;
#pragma omp target teams distribute thread_limit(3) map(from : threads)
  for (int i = 0; i < 64; ++i)
    if (omp_get_team_num() == 0) {
#pragma omp parallel
      if (omp_get_thread_num() == 0)
        threads = omp_get_num_threads();
    }
  CHECK(threads >= 1 && threads <= 3);
}

int main() {
  region_under_a_condition_in_a_loop();
  leader_only(3);
  replicated(6000);
  published();
  collapsed(3, 5, 7);
  collapsed(2, 1, 3);
  limits(INT_MAX);
  return device_result();
}
