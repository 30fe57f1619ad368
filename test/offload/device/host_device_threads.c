// The host device shares libomp and the process with the program, yet its regions see none of the
// host's tasks, get OMP_STACKSIZE, and leave the program's descriptors alone.
// DEVICES: host
// RUN: OMP_STACKSIZE=48M passes %exe
// RUN: grep -x survived log
#define _GNU_SOURCE
#include "davit_test.h"

#include <fcntl.h>
#include <unistd.h>

__attribute__((noinline)) static int sum_on_large_stack(void) {
  enum { COUNT = 6 << 20 };
  int sum = 0;
#pragma omp target map(tofrom : sum)
  {
    volatile int ones[COUNT];
    for (int i = 0; i < COUNT; i += 1024)
      ones[i] = ON_DEVICE;
    for (int i = 0; i < COUNT; i += 1024)
      sum += ones[i];
  }
  return sum;
}

static void ignore_hosts_tasks(void) {
  omp_event_handle_t event;
  int in_task = -1;
#pragma omp task detach(event)
  {
  }
#pragma omp target map(from : in_task)
  {
    in_task = omp_in_final();
#pragma omp taskwait
  }
  omp_fulfill_event(event);
#pragma omp task final(1) shared(in_task)
#pragma omp target map(from : in_task)
  in_task = omp_in_final();
#pragma omp taskwait
  CHECK_EQ(in_task, 0);
}

int main(void) {
  const int lowest_free = dup(0);
  close(lowest_free);
  int sum = 0;
#pragma omp parallel num_threads(2)
#pragma omp masked filter(1)
  sum = sum_on_large_stack();
  CHECK_EQ(dup(0), lowest_free);
  ignore_hosts_tasks();

  // The log takes over each number that is open, and is written only as the process ends.
  const int log = open("log", O_WRONLY | O_CREAT, 0600);
  int highest = log;
  for (int file = log + 1; file < 1024; ++file)
    if (fcntl(file, F_GETFD) >= 0)
      highest = dup2(log, file);
  CHECK(highest > log);
  fputs("survived\n", fdopen(highest, "w"));
  return test_result(sum == 6 << 10);
}
