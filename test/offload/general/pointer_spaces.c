// One pointer may lead to a thread's stack, a team's memory or the device's, and may be stored,
// copied as bytes, made an integer or be null on the way.
#include "davit_test.h"

#include <stdint.h>
#include <string.h>

enum { kTeams = 3, kThreads = 6 };

struct Cursor {
  int *at;
  int step;
};

__attribute__((noinline)) static int *choose(int which, int *first, int *second, int *third) {
  return which == 0 ? first : which == 1 ? second : third;
}

__attribute__((noinline)) static void add_through(const struct Cursor *cursor, int amount) {
  if (!cursor->at)
    return;
#pragma omp atomic
  cursor->at[cursor->step] += amount;
}

__attribute__((noinline)) static void copy(void *to, const void *from, int bytes) {
  memcpy(to, from, bytes);
}

int main(int argc, char **argv) {
  (void)argv;
  int on_device = 0, of_device[2] = {0, 0}, of_threads = 0, of_teams = 0, calls = 0;
  const int one = argc, bytes = one * (int)sizeof(struct Cursor);
#pragma omp target teams num_teams(kTeams) thread_limit(kThreads)                                  \
    map(on_device, of_device, of_threads, of_teams, calls)
  {
    int of_team[2] = {0, 0};
#pragma omp parallel
    {
      int of_thread[2] = {0, 0};
      for (int which = 0; which < 3 * one; ++which) {
        const uintptr_t address = (uintptr_t)choose(which, of_thread, of_team, of_device);
        const struct Cursor cursor = {(int *)(address + sizeof(int)), one - 1};
        struct Cursor copied;
        copy(&copied, &cursor, bytes);
        add_through(&copied, which + 1);
        const struct Cursor perhaps_null = {which == one ? of_thread : NULL, one};
        add_through(&perhaps_null, 10);
      }
#pragma omp atomic
      of_threads += of_thread[0] + of_thread[1];
#pragma omp atomic
      ++calls;
    }
#pragma omp atomic
    of_teams += of_team[0] + of_team[1];
#pragma omp atomic write
    on_device = ON_DEVICE;
  }
  CHECK(calls > 0);
  CHECK_EQ(of_threads, 11 * calls);
  CHECK_EQ(of_teams, 2 * calls);
  CHECK_EQ(of_device[1], 3 * calls);
  CHECK_EQ(of_device[0], 0);
  return test_result(on_device);
}
