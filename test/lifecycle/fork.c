// Before first use, fork leaves both processes able to offload. A child forked later makes no
// driver call (the hostile layer would abort), is told why it cannot offload, and exits cleanly.
//
// DEVICES: !pocl-gpu-shape && !intel-cpu-gpu-shape
// TIMEOUT: 7200
// RUN: source %S/Inputs/common.sh
// RUN: scenario "before first use" succeeds %exe before
// RUN: after() { ends 0 %exe after && printed PASS && (($(grep -c 'was forked after' err) == 2)); }
// RUN: scenario "after first use" releases_all after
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

int main(int argc, char **argv) {
  if (SCENARIO("before")) {
    struct stat tasks;
    REQUIRE(stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink == 3); // One thread.
    require_child_status(0, offload_deferred);
    offload(7);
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
