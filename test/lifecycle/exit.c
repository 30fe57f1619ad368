// exit is safe from any thread, whatever is in flight. The status and buffered output survive.
//
// DEVICES: !pocl-gpu-shape && !intel-cpu-gpu-shape
// TIMEOUT: 7200
// RUN: source %S/Inputs/common.sh
// RUN: leaves() { ends 7 %exe "$1" && printed PASS; }
// RUN: scenario "a team is launching" leaves team
// RUN: scenario "threads are launching" releases_all leaves threads
// RUN: scenario "nowait regions are in flight" releases_all leaves nowait
//
// A kernel that outlasts the timeout is no error, until it is all that keeps the process alive.
// A real GPU can take over a second just to make a context.
// RUN: export DAVIT_TIMEOUT=%if real-gpu %{5%} %else %{1%}
// RUN: endless() { leaves endless && ! grep 'has not returned after' err && \
// RUN:   said "shutdown could not wait for calls in progress within $DAVIT_TIMEOUT s"; }
// RUN: scenario "an endless kernel" endless
//
// A library may, after the shutdown, join a thread that has been parked.
// BUILD: clang -Wall -O1 -fPIC -shared %S/exit.lib.c -o libjoiner.so
// BUILD: %cc -O1 %s -o %exe -L. -ljoiner -Wl,-rpath,'$ORIGIN'
// RUN: joined() { leaves joined && said 'may be waiting for a thread'; }
// RUN: %if host %{ scenario "a parked thread is joined" joined %}
// RUN: failing() { ends 1 %exe failing && printed PASS && said 'may be waiting for a thread'; }
// RUN: %if host %{ scenario "a failing thread is joined" failing %}
// Since glibc 2.41 a second caller of exit blocks, as it does here with this library.
// BUILD: clang -Wall -O1 -fPIC -shared %S/exit_lock.lib.c -o lock.so
// RUN: locked() { ends 1 env LD_PRELOAD="${SANITIZER_RUNTIME-} %out/lock.so" %exe failing-unseen && \
// RUN:   printed PASS && said 'may be waiting for a thread'; }
// RUN: %if host %{ scenario "a failing thread cannot enter exit" locked %}
// RUN: late() { leaves late && said 'an offload call came after shutdown'; }
// RUN: %if host %{ scenario "a call after shutdown" late %}
//
// A thread that has not offloaded yet may use libomp at any time, so that must not be finalized.
// RUN: newcomer() { OMP_TOOL=disabled LIBOMPTARGET_DEBUG=1 leaves newcomer && said 'skipping libomp'; }
// RUN: %if host %{ scenario "a thread is new to OpenMP" newcomer %}
#include "Inputs/offload.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

extern pthread_t joined_at_exit;
extern void (*called_at_exit)(void);

enum { STATUS = 7, LAUNCHES = 30, JOBS = 16 };
static atomic_int launches;
static unsigned results[JOBS];

_Noreturn static void leave(void) {
  puts("PASS");
  exit(STATUS);
}

static void *launch(void *then_leave) {
  for (int i = 0;; ++i) {
    i % 4 ? offload(i) : offload_deferred(i);
    if (++launches >= LAUNCHES && then_leave)
      leave();
  }
}

/// With a step of 0 this never ends.
static void start_job(int job, unsigned step) {
#pragma omp target map(from : results[job : 1]) nowait depend(inout : results[job % 4])
  {
    volatile unsigned x = job;
    for (unsigned i = 0; i < 2000; i += step)
      x = (x * 2654435761U) + i;
    results[job] = x;
  }
}

static void *fail(void *unused) {
  offload_to(1000, 0);
  return unused;
}

static void join_failing_thread(void) {
  pthread_t thread;
  puts("PASS");
  pthread_create(&thread, NULL, fail, NULL);
  pthread_join(thread, NULL);
}

static void allocate(void) { REQUIRE(!omp_target_alloc(8, 0)); }

static atomic_int exit_has_come;
static void let_newcomer_in(void) { exit_has_come = 1; }

static void *use_libomp_last(void *unused) {
  while (!exit_has_come)
    usleep(100);
  REQUIRE(omp_get_max_threads() > 0);
  return unused;
}

int main(int argc, char **argv) {
  pthread_t thread;
  offload(0); // Or the build would compete with threads that spin in taskwait.
  if (SCENARIO("team")) {
#pragma omp parallel num_threads(3)
    launch(omp_get_thread_num() == omp_get_num_threads() - 1 ? argv : NULL);
  } else if (SCENARIO("threads")) {
    pthread_create(&thread, NULL, launch, NULL);
    pthread_create(&thread, NULL, launch, argv);
    launch(NULL);
  } else if (SCENARIO("nowait")) {
    for (int job = 0; job < JOBS; ++job)
      start_job(job, 1);
    usleep(getpid() % 4 * 300);
  } else if (SCENARIO("endless")) {
    start_job(0, 1);
#pragma omp taskwait
    start_job(0, 0);
    usleep(1500000);
  } else if (SCENARIO("failing")) {
    atexit(join_failing_thread);
    fail(NULL);
  } else if (SCENARIO("failing-unseen")) {
    atexit(join_failing_thread);
    exit(0);
  } else if (SCENARIO("late")) {
    called_at_exit = allocate;
  } else if (SCENARIO("newcomer")) {
    called_at_exit = let_newcomer_in;
    pthread_create(&joined_at_exit, NULL, use_libomp_last, NULL);
  } else if (SCENARIO("joined")) {
    pthread_create(&joined_at_exit, NULL, launch, NULL);
    while (launches < LAUNCHES)
      sched_yield();
  }
  leave();
}
