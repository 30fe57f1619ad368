// Starting a driver, and building with it, leaves the program's signals, environment, descriptors
// and binding as they were. The threads that it starts take no signal and are not bound.
//
// DEVICES: !pocl-gpu-shape && !intel-cpu-gpu-shape && !host-checked
// TIMEOUT: 7200
// RUN: source %S/Inputs/common.sh
// RUN: cold() { rm -rf cold && DAVIT_CACHE_DIR=$PWD/cold POCL_CACHE_DIR=$PWD/cold/pocl succeeds "$@"; }
// RUN: OMP_PROC_BIND=close OMP_PLACES=threads scenario "all is as it was" cold %exe
// RUN: %if host %{ scenario "a standard stream is closed" hostile succeeds %exe no-input %}
// RUN: %if pocl %{ DAVIT_EDIT_PROCESS=off scenario "handlers, without edits" succeeds %exe handlers %}
//
// RUN: homeless() { HOME=/dev/null XDG_CACHE_HOME= TMPDIR=$PWD succeeds env -u POCL_CACHE_DIR %exe; }
// RUN: %if pocl || real-gpu %{ scenario "no home folder" homeless %}
#define _GNU_SOURCE
#include "Inputs/offload.h"

#include <dirent.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MOST_THREADS = 4096 };
static atomic_int stop, handler_was_replaced;

static void on_signal(int number) { (void)number; }

static void run_regions(void) {
  offload(1);
  // PoCL builds again, on a thread of its own, for each new number of threads.
  for (int threads = 1; threads <= 2; ++threads) {
    int sum = 0;
#pragma omp target teams distribute parallel for thread_limit(threads) reduction(+ : sum)
    for (int i = 0; i < 100; ++i)
      sum += omp_is_initial_device() ? 0 : i;
    REQUIRE(sum == 4950);
  }
}

static int is_handled_here(int number) {
  struct sigaction action;
  sigaction(number, NULL, &action);
  return action.sa_handler == on_signal;
}

/// A signal may come at any time, so not even for a moment may its handler be another.
static void *watch_handler(void *unused) {
  for (; !stop; usleep(200))
    handler_was_replaced |= !is_handled_here(SIGUSR1);
  return unused;
}

static int list_threads(int *ids) {
  int count = 0;
  DIR *folder = opendir("/proc/self/task");
  for (struct dirent *entry; (entry = readdir(folder)) && count < MOST_THREADS;)
    if (atoi(entry->d_name))
      ids[count++] = atoi(entry->d_name);
  closedir(folder);
  return count;
}

static int blocks(int thread, int number) {
  char text[200];
  sprintf(text, "/proc/self/task/%d/status", thread);
  unsigned long long mask = -1;
  FILE *status = fopen(text, "r");
  while (status && fgets(text, sizeof text, status))
    sscanf(text, "SigBlk: %llx", &mask);
  if (status)
    fclose(status);
  return mask >> (number - 1) & 1;
}

static void check_new_threads(const int *old, int old_count, int cores) {
  static int all[MOST_THREADS];
  cpu_set_t used, own;
  CPU_ZERO(&used);
  for (int i = list_threads(all) - 1; i >= 0; --i) {
    int is_new = 1;
    for (int k = 0; k < old_count; ++k)
      is_new &= all[i] != old[k];
    if (!is_new || sched_getaffinity(all[i], sizeof own, &own) != 0)
      continue;
    REQUIRE(blocks(all[i], SIGTERM) && blocks(all[i], SIGUSR1));
    // A driver may bind its threads, but then to different cores.
    REQUIRE(CPU_COUNT(&own) == cores || CPU_COUNT(&used) == 0 || !CPU_EQUAL(&own, &used));
    if (CPU_COUNT(&own) < cores)
      CPU_OR(&used, &used, &own);
  }
}

static int count_variables(void) {
  int count = 0;
  while (environ[count])
    ++count;
  return count;
}

int main(int argc, char **argv) {
  const int signals[] = {SIGHUP, SIGINT, SIGABRT, SIGBUS, SIGFPE, SIGUSR1, SIGTERM, SIGXCPU};
  for (int i = 0; i < 8; ++i)
    signal(signals[i], on_signal);
  signal(SIGSEGV, on_signal);
  if (SCENARIO("no-input")) {
    close(STDIN_FILENO);
    offload(1);
    REQUIRE(fcntl(STDIN_FILENO, F_GETFD) < 0);
    return puts("PASS") < 0;
  }
  if (SCENARIO("handlers")) {
    run_regions();
    for (int i = 0; i < 8; ++i)
      REQUIRE(is_handled_here(signals[i]));
    return puts("PASS") < 0;
  }

  cpu_set_t given, bound, bound_after;
  sched_getaffinity(0, sizeof given, &given);
  pthread_t watcher;
  pthread_create(&watcher, NULL, watch_handler, NULL);
#pragma omp parallel
  usleep(1);
  sched_getaffinity(0, sizeof bound, &bound);
  signal(SIGCHLD, SIG_IGN);
  const int variables = count_variables();
  static int old[MOST_THREADS];
  const int old_count = list_threads(old);
  stack_t stack, stack_after;
  sigaltstack(NULL, &stack);

  run_regions();

  stop = 1;
  pthread_join(watcher, NULL);
  REQUIRE(!handler_was_replaced && signal(SIGCHLD, SIG_DFL) == SIG_IGN);
  for (int i = 0; i < 8; ++i)
    REQUIRE(is_handled_here(signals[i]) && !blocks(syscall(SYS_gettid), signals[i]));
  sigaltstack(NULL, &stack_after);
  REQUIRE(stack.ss_sp == stack_after.ss_sp);
  REQUIRE(count_variables() == variables);
  sched_getaffinity(0, sizeof bound_after, &bound_after);
  REQUIRE(CPU_EQUAL(&bound, &bound_after));
  if (strstr(getenv("DAVIT_DEVICES"), "opencl"))
    REQUIRE(!getenv("CL_CONFIG_USE_VECTORIZER") && is_handled_here(SIGSEGV));
  // The host device's teams are libomp's, and bound as the user has asked.
  if (strcmp(getenv("DAVIT_DEVICES"), "host") != 0)
    check_new_threads(old, old_count, CPU_COUNT(&given));
  puts("PASS");
}
