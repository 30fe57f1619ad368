// Before first use, fork leaves both processes able to offload. A child forked later makes no
// driver call (the hostile layer would abort), is told why it cannot offload, and exits cleanly.
//
// DEVICES: !pocl-gpu-shape && !intel-cpu-gpu-shape
// TIMEOUT: 7200
// RUN: source %S/Inputs/common.sh
// RUN: scenario "before first use" succeeds %exe before
// RUN: after() { ends 0 %exe after && printed PASS && (($(grep -c 'was forked after' err) == 2)); }
// In a child, LeakSanitizer would take what the other threads hold for lost.
// RUN: export ASAN_OPTIONS="${ASAN_OPTIONS-} detect_leaks=0"
// RUN: scenario "after first use" releases_all after
//
// After a hard pause the host device works in a child, and the host stands in for any other.
// RUN: paused() { OMP_TARGET_OFFLOAD=default ends 0 %exe paused "$1" && printed PASS; }
// RUN: %if host %{ scenario "after a hard pause" paused device %} \
// RUN: %else %{ scenario "after a hard pause" releases_all paused host && said 'forked after' %}
#include "Inputs/offload.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static atomic_int stop, launches;

static void *launch(void *unused) {
  while (!stop) {
    offload(launches);
    offload_deferred(++launches);
  }
  return unused;
}

static void require_child_status(int expected, void (*work)(int)) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    if (work)
      work(3);
    exit(0);
  }
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE(WIFEXITED(status) && WEXITSTATUS(status) == expected);
}

static int expected_on_device;

static void sum_in_teams(int count) {
  int sum = 0, on_device = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) reduction(| : on_device)
  for (int i = 1; i <= count; ++i) {
    sum += i;
    on_device = !omp_is_initial_device();
  }
  REQUIRE(sum == count * (count + 1) / 2 && on_device == expected_on_device);
  if (on_device)
    offload_deferred(count);
}

int main(int argc, char **argv) {
  if (SCENARIO("before")) {
    struct stat tasks;
    REQUIRE(stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3); // One thread.
    require_child_status(0, offload_deferred);
    offload(7);
  } else if (SCENARIO("paused")) {
    for (int round = 0; round < 2; ++round) {
      expected_on_device = 1;
      sum_in_teams(10);
      REQUIRE(omp_pause_resource_all(omp_pause_hard) == 0);
      expected_on_device = strcmp(argv[2], "device") == 0;
      require_child_status(0, sum_in_teams);
    }
  } else {
    pthread_t thread;
    pthread_create(&thread, NULL, launch, NULL);
    for (int round = 0; round < 6; ++round) {
      for (const int seen = launches; launches < seen + 2;)
        sched_yield();
      require_child_status(0, NULL);
    }
    require_child_status(1, offload);
    require_child_status(1, offload_deferred);
    stop = 1;
    pthread_join(thread, NULL);
  }
  puts("PASS");
}
