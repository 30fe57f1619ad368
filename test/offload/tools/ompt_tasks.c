// A tool that follows tasks sees each end before the implicit task that it descends from, also
// where a `nowait` construct is still pending at the end of a parallel region.
// RUN: passes %exe
#include "davit_test.h"

#include <omp-tools.h>
#include <stdatomic.h>

enum { kMostImplicitTasks = 64 };
/// A task's data points to the count of its implicit task.
static atomic_int unfinished[kMostImplicitTasks];
static atomic_int implicit_tasks, explicit_tasks, late_tasks;

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
                             ompt_data_t *task, unsigned threads, unsigned thread, int flags) {
  if (endpoint == ompt_scope_begin)
    task->ptr = &unfinished[implicit_tasks++ % kMostImplicitTasks];
  else
    late_tasks += *(atomic_int *)task->ptr;
}

static void on_create(ompt_data_t *parent, const ompt_frame_t *frame, ompt_data_t *task, int flags,
                      int has_dependences, const void *code) {
  task->ptr = parent->ptr;
  ++*(atomic_int *)task->ptr;
  ++explicit_tasks;
}

static void on_schedule(ompt_data_t *task, ompt_task_status_t status, ompt_data_t *next) {
  if (status == ompt_task_complete || status == ompt_task_late_fulfill ||
      status == ompt_taskwait_complete)
    --*(atomic_int *)task->ptr;
}

static int initialize(ompt_function_lookup_t lookup, int host, ompt_data_t *data) {
  const ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  set(ompt_callback_implicit_task, (ompt_callback_t)on_implicit_task);
  set(ompt_callback_task_create, (ompt_callback_t)on_create);
  set(ompt_callback_task_schedule, (ompt_callback_t)on_schedule);
  return 1;
}

static void finalize(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t tool = {initialize, finalize};
  return &tool;
}

static void count_up(int *count, int *on_device) {
  for (int i = 0; i < 8; ++i) {
#pragma omp target map(tofrom : count[ : 1]) map(from : on_device[ : 1]) depend(inout : count[0])  \
    nowait
    {
      ++*count;
      *on_device = ON_DEVICE;
    }
  }
}

int main(void) {
  int counts[2] = {0}, on_device[2] = {0};
  // The first is met before any device has started.
  for (int round = 0; round < 4; ++round) {
#pragma omp parallel num_threads(1 + round % 2)
    count_up(counts + omp_get_thread_num(), on_device + omp_get_thread_num());
  }
  CHECK_EQ(counts[0], 32);
  CHECK_EQ(counts[1], 16);
  CHECK(explicit_tasks >= 48);
  CHECK_EQ(late_tasks, 0);
  return test_result(on_device[0] && on_device[1]);
}
