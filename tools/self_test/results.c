// Checks of right answers. Only `doubles` may use double precision in a region.
#include "tools/self_test/checks.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { kCount = 10000 };

static void add_index(int *values, int count) {
#pragma omp target teams distribute parallel for map(values[0 : count])
  for (int i = 0; i < count; ++i)
    values[i] += i;
}

static int offset = 5;
#pragma omp declare target to(offset)

void check_maps(void) {
  static int values[kCount];
  struct {
    int on_device;
    int *values;
  } holder = {0, values};
  offset = 7;
#pragma omp target update to(offset)
#pragma omp target data map(values)
  {
    add_index(values, kCount);
#pragma omp target map(holder, holder.values[0 : kCount])
    {
      holder.values[1] += offset;
      holder.on_device = !omp_is_initial_device();
    }
#pragma omp target update from(values[0 : 3])
    EXPECT(values[1], 8);
    EXPECT(values[2], 2);
  }
  EXPECT(values[kCount - 1], kCount - 1);
  EXPECT(holder.on_device, 1);
}

// Each size takes another way to the device.
void check_large_copies(void) {
  for (int count = 1001; count < 5000000; count = count * 16 + 1) {
    int *values = malloc(count * sizeof *values);
    for (int i = 0; i < count; ++i)
      values[i] = 2 * i;
    add_index(values, count);
    for (int i = 0; i < count && EXPECT(values[i], 3 * i); ++i) {
    }
    free(values);
  }
}

// A stale result is rare, so this repeats.
void check_reductions(void) {
  for (int round = 0; round < 50; ++round) {
    long sum = round;
    int largest = 0;
    float halves = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum, halves) reduction(max : largest)
    for (int i = 0; i < kCount; ++i) {
      sum += i;
      halves += 0.5F;
      largest = (i ^ 1) > largest ? i ^ 1 : largest;
    }
    EXPECT(sum, round + kCount * (kCount - 1L) / 2);
    EXPECT(halves, kCount * 0.5);
    EXPECT(largest, kCount - 1);
  }
}

void check_atomics(void) {
  int bins[8] = {0};
  float total = 0;
#pragma omp target teams distribute parallel for map(bins, total)
  for (int i = 0; i < kCount; ++i) {
#pragma omp atomic
    ++bins[i % 8];
#pragma omp atomic
    total += 1;
  }
  for (int bin = 0; bin < 8; ++bin)
    EXPECT(bins[bin], kCount / 8.0);
  EXPECT(total, kCount);
}

// Serial code between parallel regions, a team's own array, a barrier and a critical section.
void check_teams(void) {
  enum { kTeams = 6, kWidth = 64 };
  int sums[kTeams] = {0};
#pragma omp target teams distribute map(sums) thread_limit(kWidth)
  for (int team = 0; team < kTeams; ++team) {
    int tile[kWidth];
    int sum = team;
#pragma omp parallel
    {
#pragma omp for
      for (int i = 0; i < kWidth; ++i)
        tile[i] = i;
#pragma omp for
      for (int i = 0; i < kWidth; ++i) {
#pragma omp critical
        sum += tile[kWidth - 1 - i];
      }
    }
    sums[team] = sum;
  }
  for (int team = 0; team < kTeams; ++team)
    EXPECT(sums[team], team + kWidth * (kWidth - 1) * 0.5);
}

static int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

void check_calls(void) {
  int results[12];
#pragma omp target teams distribute parallel for map(from : results)
  for (int n = 0; n < 12; ++n)
    results[n] = fibonacci(n);
  for (int n = 0; n < 12; ++n)
    EXPECT(results[n], fibonacci(n));
}

void check_rounding(void) {
  static float quotients[kCount];
  static float roots[kCount];
#pragma omp target teams distribute parallel for map(from : quotients, roots)
  for (int i = 0; i < kCount; ++i) {
    quotients[i] = (float)(i + 1) / (float)(3 * i + 7);
    roots[i] = __builtin_sqrtf((float)i);
  }
  for (int i = 0; i < kCount; ++i) {
    EXPECT(quotients[i], (float)(i + 1) / (float)(3 * i + 7));
    EXPECT(roots[i], __builtin_sqrtf((float)i));
  }
}

void check_doubles(void) {
  const double tiny = 0x1p-40;
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 0; i < 1024; ++i)
    sum += 1 + tiny;
  EXPECT(sum, 1024 * (1 + tiny));
}

void check_printing(void) {
  FILE *capture = tmpfile();
  if (!EXPECT(capture != NULL, true))
    return;
  dup2(fileno(capture), STDOUT_FILENO);
#pragma omp target
  printf("%s %d\n", "answer", 42);
  fflush(stdout);
  char line[32] = "";
  EXPECT(pread(fileno(capture), line, sizeof line - 1, 0), strlen("answer 42\n"));
  EXPECT(strcmp(line, "answer 42\n"), 0);
  fclose(capture);
}

void check_heap(void) {
  enum { kBlocks = 100 };
  int *blocks[kBlocks];
  int seen[kBlocks];
#pragma omp target data map(alloc : blocks)
  for (int phase = 0; phase < 2; ++phase) {
#pragma omp target teams distribute parallel for map(from : seen)
    for (int i = 0; i < kBlocks; ++i) {
      if (phase == 0 && (blocks[i] = malloc(sizeof(int) * (i + 1))))
        blocks[i][i] = i;
      seen[i] = blocks[i] ? blocks[i][i] : -1;
      if (phase == 1)
        free(blocks[i]);
    }
  }
  for (int i = 0; i < kBlocks; ++i)
    EXPECT(seen[i], i);
}

// Two chains that read each other's results, so that queues wait for queues.
void check_dependences(void) {
  unsigned values[2] = {1, 2};
  unsigned expected[2] = {1, 2};
#pragma omp target data map(values)
  {
    for (int step = 0; step < 200; ++step) {
      const int to = step % 2;
      const int from = step % 10 < 2 ? 1 - to : to;
      expected[to] = 3 * expected[to] + expected[from];
#pragma omp target map(values) depend(inout : values[to]) depend(in : values[from]) nowait
      values[to] = 3 * values[to] + values[from];
    }
#pragma omp taskwait
  }
  EXPECT(values[0], expected[0]);
  EXPECT(values[1], expected[1]);
}

void check_threads(void) {
#pragma omp parallel for num_threads(4)
  for (int thread = 0; thread < 4; ++thread) {
    int values[100] = {thread};
    for (int round = 0; round < 25; ++round)
      add_index(values, 100);
    EXPECT(values[0], thread);
    EXPECT(values[99], 25 * 99);
  }
}

void check_shared_memory(void) {
  int *pinned = llvm_omp_target_alloc_host(kCount * sizeof(int), 0);
  int *shared = llvm_omp_target_alloc_shared(kCount * sizeof(int), 0);
  if (!EXPECT(pinned && shared, true))
    return;
  for (int round = 0; round < 3; ++round) {
    for (int i = 0; i < kCount; ++i)
      pinned[i] = shared[i] = i + round;
#pragma omp target teams distribute parallel for is_device_ptr(pinned, shared)
    for (int i = 0; i < kCount; ++i)
      pinned[i] = shared[i] += pinned[i];
    for (int i = 0; i < kCount; ++i) {
      EXPECT(pinned[i], 2 * (i + round));
      EXPECT(shared[i], 2 * (i + round));
    }
  }
}
