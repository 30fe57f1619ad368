// Threads map, launch, defer, open libraries and fork in a seeded order, until one of them exits.
//
// DEVICES: !pocl-gpu-shape && !intel-cpu-gpu-shape
// TIMEOUT: 7200
// BUILD: %cxx -O1 -fPIC -shared %S/dlopen.lib.cpp -o library.so
// BUILD: %cc -O1 %s -o %exe -Wl,--export-dynamic-symbol=__lsan_is_turned_off
// RUN: source %S/Inputs/common.sh
// RUN: ends 0 %exe %out/library.so
// RUN: seeded() { ends 7 %exe %out/library.so $(($1 + 10 * RUN)) && printed PASS; }
// RUN: scenario "stress" releases_all seeded 0
// RUN: %if host %{ for seed in {1..9}; do RUN=0 seeded $seed; done %}
#include "Inputs/offload.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

enum { THREADS = 4, STEPS = 60, SIZE = 256, STATUS = 7 };
static const char *library_path;
static int shared[SIZE] = {[SIZE - 1] = 9};
static atomic_int steps;
/// The loader, in a child or during exit, does not survive being interrupted in dlopen or dlclose.
static pthread_mutex_t loader = PTHREAD_MUTEX_INITIALIZER;

static void map_shared(int x) {
  int got = -1;
#pragma omp target data map(to : shared)
#pragma omp target map(from : got)
  got = omp_is_initial_device() ? -1 : shared[SIZE - 1] + x;
  REQUIRE(got == 9 + x);
}

static void use_library(void) {
  pthread_mutex_lock(&loader);
  void *library = dlopen(library_path, RTLD_NOW);
  REQUIRE(library);
  REQUIRE(((int (*)(void))dlsym(library, "next_ticket"))() == 101);
  dlclose(library);
  pthread_mutex_unlock(&loader);
}

/// A child lacks the other threads, so whatever only their stacks point to would count as leaked.
static int is_child;
int __lsan_is_turned_off(void) { return is_child; }

static void fork_and_wait(void) {
  pthread_mutex_lock(&loader);
  const pid_t child = fork();
  if (child == 0) {
    is_child = 1;
    alarm(60);
    exit(0);
  }
  pthread_mutex_unlock(&loader);
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void *work(void *seed) {
  for (unsigned state = (unsigned long)seed;;) {
    const int x = rand_r(&state) % 1000;
    if (++steps == STEPS) {
      pthread_mutex_lock(&loader);
      puts("PASS");
      exit(STATUS);
    }
    if (x < 40)
      use_library();
    else if (x < 80)
      fork_and_wait();
    else if (x < 400)
      offload_deferred(x);
    else if (x < 700)
      map_shared(x);
    else
      offload(x);
  }
}

int main(int argc, char **argv) {
  library_path = argv[1];
  if (argc == 2) {
    // Fills the kernel cache, as a build would starve among threads that spin in taskwait.
    use_library();
    offload_deferred(0);
    map_shared(0);
    offload(0);
    return 0;
  }
  const long seed = atol(argv[2]) * THREADS;
  for (long i = 1; i < THREADS; ++i) {
    pthread_t thread;
    pthread_create(&thread, NULL, work, (void *)(seed + i));
  }
  work((void *)seed);
}
