// For a device that reaches only pinned memory, each kind of the program's memory is pinned while
// a kernel runs, also when threads launch at once, and none stays so.
// DEVICES: host && libomp19
// RUN: export HOSTILE_PLUGIN=%build/lib/davit/libdavit-plugin-host.so HOSTILE_PINS=pins
// RUN: export DAVIT_PLUGIN_PATH=%build/test/drivers/hostile DAVIT_DEVICES=hostile
// RUN: export OMP_TARGET_OFFLOAD=mandatory
// RUN: exits 1 %exe 2>&1 | grep 'unified_shared_memory.*set DAVIT_LEND_MEMORY=on'
// RUN: DAVIT_LEND_MEMORY=on passes %exe 2>err && grep 'nothing leaked' err
#include "davit_test.h"

#include <stdlib.h>
#include <sys/mman.h>

#pragma omp requires unified_shared_memory

static int zeroed[1 << 16], initialised = 1;
static _Thread_local int per_thread;

/// The hostile layer lists what was pinned at the last launch.
static int was_pinned(const void *address) {
  FILE *pins = fopen("pins", "r");
  int found = 0;
  for (void *begin, *end; fscanf(pins, "%p %p", &begin, &end) == 2;)
    found |= begin <= address && address < end;
  fclose(pins);
  return found;
}

int main(void) {
  int on_device = 0, launches = 0;
#pragma omp parallel for num_threads(4)
  for (int i = 0; i < 40; ++i)
#pragma omp target map(launches)
    ++launches;
  CHECK_EQ(launches, 40);

  char *small = malloc(8), *large = malloc(64 << 20);
  char *shared = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  char *reserved = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;
  CHECK(was_pinned(&on_device));
  CHECK(was_pinned(&per_thread));
  CHECK(was_pinned(&initialised));
  CHECK(was_pinned(&zeroed[(1 << 16) - 1]));
  CHECK(was_pinned("a constant"));
  CHECK(was_pinned(small));
  CHECK(was_pinned(large) && was_pinned(large + (64 << 20) - 1));
  CHECK(was_pinned(shared));
  CHECK(!was_pinned(reserved));
  free(small);
  free(large);
  return test_result(on_device);
}
