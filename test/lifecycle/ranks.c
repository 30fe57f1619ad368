// On every MPI rank the drivers start at first use, so until then the program can fork and change
// its environment. The rank's default device holds in every thread until a task sets another.
//
// DEVICES: !pocl-gpu-shape && !intel-cpu-gpu-shape && !host-checked
// TIMEOUT: 7200
// RUN: source %S/Inputs/common.sh
// RUN: export SLURM_LOCALID=6
// RUN: scenario "fork first" succeeds %exe fork
// RUN: %if host %{ for use in ask construct team allocate choose name; do \
// RUN:   scenario "first use: $use" succeeds %exe $use || exit; done %}
#define _GNU_SOURCE
#include "Inputs/offload.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RANKS_DEVICE = 2 };

static int device_of_a_region(void) {
  int number = -1;
#pragma omp target map(from : number)
  number = omp_get_device_num();
  return number;
}

static void *require_ranks_device(void *unused) {
  REQUIRE(device_of_a_region() == RANKS_DEVICE && omp_get_default_device() == RANKS_DEVICE);
  return unused;
}

/// After the image is registered, and before an OMPT tool could count the devices.
__attribute__((constructor)) static void ask_for_devices(void) {
  setenv("DAVIT_HOST_DEVICES", "4", 1);
}

int main(int argc, char **argv) {
  if (SCENARIO("fork")) {
    struct stat tasks;
    REQUIRE(stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3); // One thread.
    const pid_t child = fork();
    offload(3);
    int status = 0;
    REQUIRE(child == 0 || (wait(&status) == child && status == 0));
    return child != 0 && puts("PASS") < 0;
  }
  if (SCENARIO("ask")) {
    REQUIRE(((int (*)(void))dlsym(RTLD_DEFAULT, "omp_get_default_device"))() == RANKS_DEVICE);
  } else if (SCENARIO("team")) {
#pragma omp parallel num_threads(3)
    require_ranks_device(NULL);
  } else if (SCENARIO("allocate")) {
    omp_get_max_threads();
    void *memory = omp_alloc(8, llvm_omp_target_device_mem_alloc);
    // Had it come from device 0, this would take it away, and freeing it would warn.
    REQUIRE(memory && omp_pause_resource(omp_pause_hard, 0) == 0);
    omp_free(memory, llvm_omp_target_device_mem_alloc);
  } else if (SCENARIO("choose")) {
    omp_set_default_device(0);
    REQUIRE(device_of_a_region() == 0 && omp_get_default_device() == 0);
    omp_set_default_device(RANKS_DEVICE);
  } else if (SCENARIO("name")) {
    setenv("OMP_DEFAULT_DEVICE", "0", 1);
    REQUIRE(device_of_a_region() == 0);
    return puts("PASS") < 0;
  }
  require_ranks_device(NULL);
  pthread_t thread;
  pthread_create(&thread, NULL, require_ranks_device, NULL);
  pthread_join(thread, NULL);
  puts("PASS");
}
