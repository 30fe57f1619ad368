// `nowait` keeps its meaning whatever surrounds it: settings that limit the host's teams, a final
// task, a team, ended threads, signals and a pause.
// RUN: passes %exe
// RUN: %if host %{ for setting in OMP_THREAD_LIMIT=1 OMP_THREAD_LIMIT=4 OMP_DYNAMIC=true \
// RUN:   OMP_MAX_ACTIVE_LEVELS=0 KMP_LIBRARY=serial KMP_TASKING=0 OMP_WAIT_POLICY=passive; do \
// RUN:   passes env $setting %exe briefly; done %}
// RUN: %if host || hsa-sim %{ passes taskset -c "$(cut -d' ' -f39 /proc/self/stat)" %exe briefly %}
#include "davit_test.h"

#include <dirent.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int on_device;

static void start_sum(long *sum, int count, int offloads, int device) {
#pragma omp target teams distribute parallel for reduction(+ : sum[0 : 1])                         \
    map(sum[0 : 1]) if (target : offloads) device(device) nowait
  for (int i = 1; i <= count; ++i)
    sum[0] += i;
}

static void count_iterations(int *count) {
#pragma omp for
  for (int i = 0; i < 80; ++i) {
#pragma omp atomic
    ++*count;
  }
}

// On the host too, a region belongs to no team of the program's.
static void regions_on_the_host(void) {
  const int device = omp_get_default_device(), host = omp_get_initial_device();
  long sums[3] = {0};
  int count = 0;
  start_sum(sums, 100, 1, device);
  start_sum(sums + 1, 100, 0, device);
  start_sum(sums + 2, 100, 1, host);
#pragma omp target if (0) map(count) nowait
  count_iterations(&count);
#pragma omp taskwait
  for (int i = 0; i < 3; ++i)
    CHECK_EQ(sums[i], 5050);
  CHECK_EQ(count, 80);
}

static void included_tasks(void) {
  long sum = 0;
#pragma omp taskgroup
#pragma omp task final(1) shared(sum)
  {
    start_sum(&sum, 100, 1, omp_get_default_device());
    CHECK_EQ(sum, 5050);
  }
}

static void add_in_tasks(void) {
  int sum = 0, on_device_too = 0;
#pragma omp taskgroup task_reduction(+ : sum, on_device_too)
  for (int i = 1; i <= 40; ++i) {
#pragma omp target in_reduction(+ : sum, on_device_too) nowait
    sum += i, on_device_too += ON_DEVICE;
#pragma omp task in_reduction(+ : sum)
    sum += 1000;
  }
  CHECK_EQ(sum, 40820);
  CHECK_EQ(on_device_too, 40);
}

static void task_reductions(void) {
  add_in_tasks();
#pragma omp parallel num_threads(2)
#pragma omp single
  add_in_tasks();
}

// A task has its parent's control variables, and what it sets stays its own.
static void control_variables(void) {
  const int device = omp_get_default_device(), limit = omp_get_thread_limit();
  int where[2] = {-1, -1};
  for (int i = 0; i < 2; ++i) {
    omp_set_default_device(i == 0 ? device : omp_get_initial_device());
#pragma omp target map(from : where[i : 1]) thread_limit(1) depend(inout : where) nowait
    where[i] = ON_DEVICE;
  }
  omp_set_default_device(device);
#pragma omp taskwait
  on_device = where[0];
  CHECK_EQ(where[1], 0);
  CHECK_EQ(omp_get_thread_limit(), limit);
}

static void *use_openmp(void *result) {
  if (result)
    start_sum(result, 10, 1, omp_get_default_device());
  omp_set_num_threads(1);
  return NULL;
}

static void many_threads_end(void) {
  for (int i = 0; i < 1100; ++i) {
    long sum = 0;
    pthread_t thread;
    pthread_create(&thread, NULL, use_openmp, i % 500 == 0 ? &sum : NULL);
    pthread_join(thread, NULL);
    CHECK_EQ(sum, i % 500 == 0 ? 55 : 0);
  }
}

static void workers_take_no_signals(void) {
  DIR *threads = opendir("/proc/self/task");
  for (const struct dirent *entry; (entry = readdir(threads));) {
    char path[300], line[256];
    snprintf(path, sizeof path, "/proc/self/task/%s/status", entry->d_name);
    FILE *status = entry->d_name[0] == '.' ? NULL : fopen(path, "r");
    int is_worker = 0;
    for (unsigned long blocked; status && fgets(line, sizeof line, status);) {
      is_worker |= strstr(line, "davit-nowait") != NULL;
      if (is_worker && sscanf(line, "SigBlk: %lx", &blocked) == 1)
        CHECK(blocked >> (SIGALRM - 1) & 1);
    }
    if (status)
      fclose(status);
  }
  closedir(threads);
}

int main(int argc, char **argv) {
  control_variables();
  regions_on_the_host();
  // Without tasking, each region is run by the thread that meets it.
#pragma omp parallel num_threads(2) if (!getenv("KMP_TASKING"))
  regions_on_the_host();
  included_tasks();
  task_reductions();
  workers_take_no_signals();
  if (argc == 1)
    many_threads_end();
  for (int round = 0; round < 2; ++round) {
    if (!getenv("KMP_TASKING"))
      CHECK_EQ(omp_pause_resource(omp_pause_hard, omp_get_initial_device()), 0);
    regions_on_the_host();
  }
  return test_result(on_device);
}
