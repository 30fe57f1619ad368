// The plugin's dealings with ROCr, as the simulator sees them.
// DEVICES: hsa-sim
// RUN: ulimit -c 0
// RUN: logged() { HSA_SIM_TRACE=1 "$@" 2>log || { cat log; return 1; }; }
// RUN: said() { grep -c "^hsa-sim: $1" log || true; }
// RUN: balanced() { [[ $(said started) == $(said 'shut down') ]]; }
//
// Regression: deinit ran from _dl_fini, after ROCr's statics were gone.
// RUN: HSA_SIM_LATE_STATICS=1 LIBOMPTARGET_DEBUG=1 logged passes %exe nowait
// RUN: [[ $(said 'shut down') == 1 ]]
//
// Regression: a program that only listed the devices crashed in hsa_shut_down.
// RUN: HSA_SIM_LATE_STATICS=1 logged passes %exe list
// RUN: [[ $(said started) == 1 && $(said 'shut down') == 1 && $(said loaded) == 0 ]]
//
// Regression: with several GPUs, code was loaded on the wrong one.
// RUN: logged passes %exe last
// RUN: [[ $(said 'loaded code on GPU 1') -gt 0 && $(said '.* on GPU 0') == 0 ]]
//
// Regression: a copy deadlocked while it collected other queues' events.
// RUN: LIBOMPTARGET_DEBUG=2 logged passes %exe copies
// RUN: balanced && grep -q hsa_amd_pointer_info log
//
// A fault names its kernel, and the program ends without a hang or a crash.
// RUN: not %exe wild 2>&1 | FileCheck %s --check-prefix=WILD
// WILD: kernel {{.*}}wild{{.*}}: memory fault near address 0x123456000
//
// Whichever of ROCr's calls fails, the program gives the right answer or an error, and leaks
// nothing: the simulator would abort.
// RUN: survives() { "$@" >out || [[ $? == 1 && $(<out) != FAIL ]]; }
// RUN: for ((n = 1; ; ++n)); do HSA_SIM_FAIL_CALL=$n logged survives %exe last; balanced; \
// RUN:   [[ $(said failing) == 1 ]] || break; done
// RUN: ((n > 10))
#include "davit_test.h"

#include <stdlib.h>
#include <string.h>

static int add_one(int device) {
  int on_device = 0, x = 41;
#pragma omp target map(tofrom : on_device, x) device(device) nowait
  on_device = ON_DEVICE, ++x;
#pragma omp taskwait
  CHECK_EQ(x, 42);
  return on_device;
}

// Each thread sends values round both GPUs, half of them in each direction.
static void copies(void) {
#pragma omp parallel num_threads(4)
  {
    const int host = omp_get_initial_device(), from = omp_get_thread_num() % 2, to = 1 - from;
    int *source = omp_target_alloc(2 * sizeof(int), from);
    int *target = omp_target_alloc(2 * sizeof(int), to);
    for (int round = 0; round < 20; ++round) {
      int value = round + 100 * omp_get_thread_num(), back = 0;
      omp_target_memcpy(source, &value, sizeof value, sizeof value, 0, from, host);
#pragma omp target is_device_ptr(source) device(from)
      source[1] *= 2;
      omp_target_memcpy(target, source, sizeof value, sizeof value, sizeof value, to, from);
      omp_target_memcpy(&back, target, sizeof value, 0, sizeof value, host, to);
      CHECK_EQ(back, 2 * value);
    }
    omp_target_free(source, from);
    omp_target_free(target, to);
  }
}

static void wild(int *address) {
#pragma omp target is_device_ptr(address)
  *address = 1;
}

int main(int argc, char **argv) {
  const char *scenario = argv[argc - 1];
  if (!strcmp(scenario, "list"))
    exit(test_result(omp_get_num_devices() == 2));
  if (!strcmp(scenario, "copies"))
    copies();
  if (!strcmp(scenario, "wild"))
    wild((int *)0x123456000);
  return test_result(add_one(!strcmp(scenario, "last")));
}
