// Many threads can make the first use at once, and after each hard pause again. A soft pause keeps
// mapped data. A hard one closes the device, and the next use opens it with the same number.
//
// DEVICES: !pocl-gpu-shape && !intel-cpu-gpu-shape
// TIMEOUT: 7200
// RUN: source %S/Inputs/common.sh
// RUN: traced() { HOSTILE_TRACE=1 succeeds %exe && FileCheck %s <err; }
// RUN: scenario "first use and pause" releases_all traced
// RUN: %if host %{ scenario "many threads end" succeeds %exe threads %}
//
// CHECK:      hostile: device_open
// CHECK-NOT:  hostile: device_close
// CHECK:      pausing hard
// CHECK-NOT:  resuming
// CHECK:      hostile: device_close
// CHECK-NOT:  hostile: device_open
// CHECK:      resuming
// CHECK:      hostile: device_open
// CHECK:      pausing all
// CHECK-NOT:  resuming
// CHECK:      hostile: device_close
// CHECK:      resuming
#include "Inputs/offload.h"

#include <pthread.h>

enum { THREADS = 16, BASE = 1000 };
int hits = BASE;
#pragma omp declare target(hits)
static pthread_barrier_t start;

static void *hit(void *unused) {
  pthread_barrier_wait(&start);
  int on_device = 0;
#pragma omp target map(from : on_device)
  {
    on_device = !omp_is_initial_device();
#pragma omp atomic update
    ++hits;
  }
  REQUIRE(on_device);
  return unused;
}

static void first_use_by_all(void) {
  pthread_t threads[THREADS];
  pthread_barrier_init(&start, NULL, THREADS);
  for (int i = 0; i < THREADS; ++i)
    pthread_create(&threads[i], NULL, hit, NULL);
  for (int i = 0; i < THREADS; ++i)
    pthread_join(threads[i], NULL);
#pragma omp target update from(hits)
  REQUIRE(hits == BASE + THREADS);
}

static int add_one(int *p) {
  int got = -1;
#pragma omp target map(to : p[0 : 1]) map(from : got)
  got = omp_is_initial_device() ? -1 : ++p[0];
  return got;
}

static void *defer(void *unused) {
  offload_deferred(3);
  return unused;
}

/// Goes past the number of ended threads at which Davit gives up libomp's helpers.
static void use_many_short_threads(void) {
  for (int i = 0; i < 1100; ++i) {
    pthread_t thread;
    pthread_create(&thread, NULL, defer, NULL);
    pthread_join(thread, NULL);
  }
  offload_deferred(4);
}

int main(int argc, char **argv) {
  if (SCENARIO("threads")) {
    use_many_short_threads();
    return puts("PASS") < 0;
  }
  first_use_by_all();
  const int count = omp_get_num_devices(), device = omp_get_default_device();
  int kept = 10;
#pragma omp target enter data map(to : kept)
  REQUIRE(add_one(&kept) == 11);
  REQUIRE(omp_pause_resource(omp_pause_soft, device) == 0);
  REQUIRE(add_one(&kept) == 12);
  offload_deferred(1);

  fputs("pausing hard\n", stderr);
  REQUIRE(omp_pause_resource(omp_pause_hard, device) == 0);
  REQUIRE(omp_get_num_devices() == count);
  fputs("resuming\n", stderr);
  first_use_by_all();
  offload_deferred(2); // libomp would have stopped its helpers when those threads ended.
  REQUIRE(!omp_target_is_present(&kept, device));

  fputs("pausing all\n", stderr);
  REQUIRE(omp_pause_resource_all(omp_pause_hard) == 0);
  fputs("resuming\n", stderr);
  REQUIRE(add_one(&kept) == 11);
  offload_deferred(1);
  puts("PASS");
}
