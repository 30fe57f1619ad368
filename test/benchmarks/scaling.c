// What the runtime costs as the mapping table grows, and for a region, to compare with profiling
// on. Prints "name median unit" lines.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

enum { kSlotBytes = 128, kBatch = 2000, kBatches = 51 };

static int ascending(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void report(const char *name, long live, void (*work)(char *), char *pool, int offset) {
  double times[kBatches];
  for (int batch = 0; batch < kBatches; ++batch) {
    const double start = omp_get_wtime();
    for (int i = 0; i < kBatch; ++i)
      work(pool + rand() % live * kSlotBytes + offset);
    times[batch] = (omp_get_wtime() - start) / kBatch;
  }
  qsort(times, kBatches, sizeof *times, ascending);
  printf("%s_%ld_live %.1f ns\n", name, live, 1e9 * times[kBatches / 2]);
}

static void enter(char *slot) {
#pragma omp target enter data map(alloc : slot[0 : kSlotBytes / 2])
}

static void leave(char *slot) {
#pragma omp target exit data map(release : slot[0 : kSlotBytes / 2])
}

static void enter_and_leave(char *slot) {
  enter(slot);
  leave(slot);
}

static void empty_region(char *unused) {
#pragma omp target
  {
  }
}

static void each_slot(const char *name, long live, void (*work)(char *), char *pool) {
  const double start = omp_get_wtime();
  for (long i = 0; i < live; ++i)
    work(pool + i * kSlotBytes);
  printf("%s_%ld_live %.1f ns\n", name, live, 1e9 * (omp_get_wtime() - start) / (double)live);
}

int main(void) {
  char unused = 0;
  report("empty_region", 1, empty_region, &unused, 0);
  // A timeline of the rest would take a gigabyte.
  for (long live = 100000; live <= 1000000 && !getenv("LIBOMPTARGET_PROFILE"); live *= 10) {
    char *pool = malloc(live * kSlotBytes);
    each_slot("fill", live, enter, pool);
    report("enter_exit_present", live, enter_and_leave, pool, 0);
    report("enter_exit_new", live, enter_and_leave, pool, kSlotBytes / 2);
    each_slot("drain", live, leave, pool);
    free(pool);
  }
}
