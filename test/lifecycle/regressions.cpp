// Five failures of real offload stacks, each under its name, and the order of teardown.
//
// DEVICES: !pocl-gpu-shape && !intel-cpu-gpu-shape
// TIMEOUT: 7200
// RUN: source %S/Inputs/common.sh
//
// A plugin's deinit ran after its driver's statics were gone. It went unseen because the tests had
// picked up another installation, so this one also checks whose libraries are loaded.
// RUN: ours() { printf '%%s\n' $runtime/lib/{davit/libdavit-plugin-$plugin.so,libomptarget.so.22.1}; }
// RUN: a() { LIBOMPTARGET_DEBUG=1 succeeds %exe nowait && FileCheck %s <err && \
// RUN:   grep -Eo '/[^ ]*(libomptarget|libdavit-plugin)[^ ]*$' out | sort -u | diff - <(ours); }
// RUN: scenario "a: deinit after the driver's statics" a
//
// Kernels and programs were released in an exit handler, and the driver crashed in free.
// RUN: b() { MALLOC_PERTURB_=165 succeeds %exe nowait; }
// RUN: scenario "b: release in an exit handler" releases_all b
//
// A program that only listed the devices crashed in exit. With several, code was loaded on the
// wrong one, for which the hostile layer aborts.
// RUN: scenario "c: list devices and exit" releases_all succeeds %exe list
// RUN: c() { HOSTILE_DEVICES=3 HOSTILE_TRACE=1 succeeds %exe last && said 'device_open 2' && \
// RUN:   ! grep 'device_open [01]' err; }
// RUN: scenario "c: several devices" releases_all c
//
// A copy deadlocked on a queue's mutex while it collected other queues' events.
// RUN: d() { HOSTILE_DEVICES=2 succeeds %exe copies; }
// RUN: scenario "d: copies across queues" releases_all d
//
// Creating a queue blocked for ever in a threaded program, with no hint why.
// RUN: export TSAN_OPTIONS="${TSAN_OPTIONS-} report_thread_leaks=0" # It ends before it joins.
// A real GPU can take over a second just to make a context.
// RUN: export DAVIT_TIMEOUT=%if real-gpu %{2%} %else %{1%}
// RUN: e() { DAVIT_GIVE_UP=$((3 * DAVIT_TIMEOUT)) HOSTILE_FAULT=hang:$(creates_queue):1 ends 1 %exe copies && \
// RUN:   said "driver call $(creates_queue).* on device [01] .* has not returned after $DAVIT_TIMEOUT s" && \
// RUN:   printed started; }
// cuStreamCreate can wait for a long kernel, so there it gets only a late warning.
// RUN: %if !cuda %{ scenario "e: creating a queue blocks" hostile e %}
//
// A driver that is slow to start gets a warning, and far more time than any other call.
// RUN: slow() { HOSTILE_FAULT=hang:init:1 ends 124 timeout 12 %exe list && said 'init .*not returned'; }
// RUN: %if host && libomp19 && !checked %{ scenario "a slow start" hostile slow %}
//
// CHECK:      first use
// CHECK:      shutdown: close the gate
// CHECK-NEXT: shutdown: wait for calls in progress
// CHECK-NEXT: shutdown: drain queues
// CHECK:      shutdown: run device destructors
// CHECK:      shutdown: flush printf and tools
// CHECK:      shutdown: release
// CHECK:      shutdown: run the drivers' exit handlers
// CHECK:      shutdown: complete
#include "Inputs/offload.h"

#include <pthread.h>

namespace {

void print_memory_map() {
  FILE *maps = fopen("/proc/self/maps", "r");
  for (char line[4200]; fgets(line, sizeof line, maps);)
    fputs(line, stdout);
  fclose(maps);
}

constexpr int kSize = 1024;
int shared[kSize];

/// Threads copy in opposite directions between two devices, and all map one array.
void *copy_around(void *number) {
  const int id = static_cast<int>(reinterpret_cast<long>(number));
  const int from = id % omp_get_num_devices();
  const int to = (id + 1) % omp_get_num_devices();
  const int host = omp_get_initial_device();
  void *source = omp_target_alloc(sizeof(int), from);
  void *target = omp_target_alloc(sizeof(int), to);
  for (int round = 0; round < 10; ++round) {
    int value = (100 * id) + round;
    int back = -1;
    REQUIRE(omp_target_memcpy(source, &value, sizeof value, 0, 0, from, host) == 0);
    REQUIRE(omp_target_memcpy(target, source, sizeof value, 0, 0, to, from) == 0);
    REQUIRE(omp_target_memcpy(&back, target, sizeof value, 0, 0, host, to) == 0);
#pragma omp target map(to : shared) map(tofrom : back) device(to) nowait
    back += omp_is_initial_device() ? -1 : shared[kSize - 1];
#pragma omp taskwait
    REQUIRE(back == value + 5);
  }
  omp_target_free(source, from);
  omp_target_free(target, to);
  return nullptr;
}

} // namespace

int main(int argc, char **argv) {
  if (SCENARIO("nowait")) {
    offload_deferred(1);
    print_memory_map();
  } else if (SCENARIO("list")) {
    REQUIRE(omp_get_num_devices() > 0);
  } else if (SCENARIO("last")) {
    offload_to(omp_get_num_devices() - 1, 1);
  } else {
    puts("started");
    shared[kSize - 1] = 5;
    pthread_t threads[4];
    for (long i = 0; i < 4; ++i)
      pthread_create(&threads[i], nullptr, copy_around, reinterpret_cast<void *>(i));
    for (const pthread_t thread : threads)
      pthread_join(thread, nullptr);
  }
  puts("PASS");
  exit(0);
}
