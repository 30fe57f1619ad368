// The threads of a team: schedules, barriers, mutual exclusion, and variables that they share.
#include "parts.h"

enum { N = 24 };

#pragma omp begin declare target
int shared_counter = 40;

void add_index_in_library(int *values, int n) {
#pragma omp for schedule(static, 2)
  for (int i = 0; i < n; ++i)
    values[i] += i;
}
#pragma omp end declare target

static void schedules(void) {
  int values[N] = {0}, last = 0, in_order = 0, on_device = 0;
#pragma omp target parallel num_threads(4) map(values, last, in_order, on_device)
  {
#pragma omp for schedule(dynamic, 3)
    for (int i = 0; i < N; ++i)
      values[i] = 1;
#pragma omp for schedule(guided) lastprivate(last)
    for (long i = N - 1; i >= 0; --i)
      last = values[i] += (int)i + 1;
    double_in_main(values, N);
#pragma omp for ordered
    for (unsigned i = 0; i < 5; ++i) {
#pragma omp ordered
      in_order = in_order * 10 + (int)i;
    }
#pragma omp masked
    on_device = !omp_is_initial_device();
  }
  EXPECT(on_device, 1);
  EXPECT(values[N - 1], 2 * (N + 1));
  EXPECT(last, 2);
  EXPECT(in_order, 1234);
}

static void synchronisation(void) {
  int threads = 0, guarded = 0, locked = 0, neighbours = 0, sections = 0;
#pragma omp target map(threads, guarded, locked, neighbours, sections)
  {
    // Clang globalises these, because the region below shares them.
    int slots[4];
    omp_lock_t lock;
    omp_init_lock(&lock);
#pragma omp parallel num_threads(4)
    {
      const int me = omp_get_thread_num(), size = omp_get_num_threads();
      int step;
#pragma omp single copyprivate(step)
      step = 5, threads = size;
      slots[me] = step * me;
#pragma omp barrier
#pragma omp atomic
      neighbours += slots[(me + 1) % size] * (me + 1);
#pragma omp critical
      guarded += step;
      omp_set_lock(&lock);
      locked += me;
      omp_unset_lock(&lock);
#pragma omp sections reduction(+ : sections)
      {
        sections += 1;
#pragma omp section
        sections += 10;
      }
    }
    omp_destroy_lock(&lock);
  }
  EXPECT(threads, 4);
  EXPECT(neighbours, 5 * 1 + 10 * 2 + 15 * 3);
  EXPECT(guarded, 20);
  EXPECT(locked, 6);
  EXPECT(sections, 11);
}

// Generic mode: each team's own code runs between its regions, and uses what they leave.
static void several_regions(int n) {
  int results[3], tickets = 0;
#pragma omp target teams distribute num_teams(3) map(from : results) map(tickets)
  for (int row = 0; row < 3; ++row) {
    int line[N], scale = row + 1, sum = 0, ticket;
#pragma omp parallel for
    for (int i = 0; i < n; ++i)
      line[i] = scale * i;
#pragma omp atomic capture
    ticket = tickets++;
    for (int pass = 0; pass < scale; ++pass) {
#pragma omp parallel for schedule(dynamic) num_threads(3) reduction(+ : sum)
      for (int i = 0; i < n; ++i)
        sum += line[n - 1 - i];
      line[0] += 1;
    }
#pragma omp parallel if (row == 1)
#pragma omp single
    sum += 1000 * (ticket < 3);
    results[row] = omp_is_initial_device() ? -1 : sum;
  }
  EXPECT(tickets, 3);
  EXPECT(results[0], 1000 + 276);
  EXPECT(results[1], 1000 + 4 * 276 + 1);
  EXPECT(results[2], 1000 + 9 * 276 + 3);
}

void check_teams(void) {
  several_regions(N);
  schedules();
  synchronisation();
}
