// Reads of a copy that is stale, or that was never written.
// BUILD: %cc -O2 -fsanitize=offload %s -o %exe
// RUN: %S/Inputs/expect-reports %s %exe
// RUN: not %exe host_changed 2>&1 | FileCheck %s
#include "Inputs/cases.h"

static void host_changed(void) {
  int *a = counting(N), sum = 0;
  // CHECK: stale-device-read at {{.*}}copies.c:[[@LINE+13]]
  // CHECK-NEXT: READ of size 4 by team {{[0-9]+}}, thread {{[0-9]+}}, in the region at {{.*}}:[[@LINE+10]] on device 0
  // CHECK-NEXT: It is at byte 28 of 'a[0:N]' (384 bytes)
  // CHECK-NEXT: mapped at {{.*}}copies.c:[[@LINE+4]]
  // CHECK-NEXT: last written on the host at {{.*}}copies.c:[[@LINE+5]]
  // CHECK-NEXT: '#pragma omp target update to(a[0:N])'
  // CHECK: SUMMARY: OffloadSanitizer: 1 error
#pragma omp target data map(to : a[0 : N])
  {
    a[7] = -1;

#pragma omp target teams distribute parallel for reduction(+ : sum)
    for (int i = 0; i < N; ++i)
      sum += a[i]; // <- host_changed: stale-device-read
  }
}

// The host writes what its copy held already.
static void reset_between_steps(void) {
  int totals[N] = {0};
#pragma omp target enter data map(to : totals)
  for (int step = 0; step < 2; ++step) {
    memset(totals, 0, sizeof totals);
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; ++i)
      totals[i] += i + 1; // <- reset_between_steps: stale-device-read
  }
}

static void present_so_not_copied(void) {
  double x[N] = {1}, y = 0;
#pragma omp target enter data map(to : x)
  x[0] = 2;
#pragma omp target map(to : x) map(from : y)
  y = x[0]; // <- present_so_not_copied: stale-device-read
}

static void library_changed(void) {
  int *a = counting(N), seen = 0;
#pragma omp target enter data map(to : a[0 : N])
  sscanf("77", "%d", &a[4]);
#pragma omp target map(from : seen)
  seen = a[4]; // <- library_changed: stale-device-read
}

static void short_update(void) {
  int *a = counting(N);
#pragma omp target data map(to : a[0 : N])
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; ++i)
      a[i] = -1;
#pragma omp target update from(a[0 : N - 1])
    sink = a[N - 2];
    sink = a[N - 1]; // <- short_update: stale-host-read
  }
}

static void strided_update(void) {
  int *a = counting(N);
#pragma omp target data map(to : a[0 : N])
  {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N; ++i)
      a[i] = -1;
#pragma omp target update from(a[0 : N / 2 : 2])
    sink = a[4];
    sink = a[5]; // <- strided_update: stale-host-read
  }
}

#pragma omp declare target
double factor = 1;
int calls;
#pragma omp end declare target

static void variable_set_on_host(void) {
  double seen = 0;
  factor = 2;
#pragma omp target map(from : seen)
  seen = factor; // <- variable_set_on_host: stale-device-read
}

static void variable_set_on_device(void) {
#pragma omp target
  ++calls;
  sink = calls; // <- variable_set_on_device: stale-host-read
}

static void result_dropped(void) {
  int *a = counting(N);
#pragma omp target teams distribute parallel for map(to : a[0 : N])
  for (int i = 0; i < N; ++i)
    a[i] += 5;
  sink = a[9]; // <- result_dropped: stale-host-read
}

static void dropped_between_regions(void) {
  int *a = counting(N), last = 0;
#pragma omp target teams distribute parallel for map(to : a[0 : N])
  for (int i = 0; i < N; ++i)
    a[i] += 5;
#pragma omp target map(to : a[0 : N]) map(from : last)
  last = a[N - 1]; // <- dropped_between_regions: stale-device-read
}

static void entered_twice(void) {
  int *a = counting(N);
#pragma omp target enter data map(to : a[0 : N])
#pragma omp target enter data map(to : a[0 : N])
#pragma omp target
  a[3] = -1;
#pragma omp target exit data map(from : a[0 : N])
  FILE *file = fopen("/dev/null", "w");
  fwrite(a, sizeof *a, N, file); // <- entered_twice: stale-host-read
}

static void write_undone(void) {
  int *a = counting(N);
#pragma omp target data map(tofrom : a[0 : N])
  a[2] = -1;
  sink = a[2]; // <- write_undone: stale-host-read
}

static void early_after_update(void) {
  int *a = counting(N);
#pragma omp target enter data map(to : a[0 : N])
#pragma omp target nowait depend(out : a[0])
  a[1] = -1;
#pragma omp target update from(a[0 : N]) nowait depend(in : a[0])
  sink = a[1]; // <- early_after_update: read-before-wait
#pragma omp taskwait
}

static void early_end_of_data(void) {
  int *a = counting(N);
#pragma omp target data map(from : a[0 : N]) // <- early_end_of_data: read-before-wait
  {
#pragma omp target nowait
    a[1] = -1;
  }
#pragma omp taskwait
  sink = a[1]; // <- early_end_of_data: read-before-wait
}

static void wait_for_another(void) {
  int x[N], y[N];
#pragma omp target map(from : x) nowait depend(out : x)
  x[1] = 1;
#pragma omp target map(from : y) nowait depend(in : x) depend(out : y)
  y[1] = 2;
#pragma omp taskwait depend(in : x)
  sink = y[1]; // <- wait_for_another: read-before-wait
#pragma omp taskwait
}

static void task_after_another(void) {
  int x[N], other = 0;
#pragma omp target map(from : x) nowait depend(out : x)
  x[1] = 1;
#pragma omp task if (0) depend(in : other) shared(x)
  sink = x[1]; // <- task_after_another: read-before-wait
#pragma omp taskwait
}

static void update_too_soon(void) {
  int *a = counting(N), b = 0;
#pragma omp target enter data map(to : a[0 : N])
#pragma omp target nowait depend(out : a[0])
  a[1] = -1;
#pragma omp target update from(a[0 : N]) depend(in : b) // <- update_too_soon: read-before-wait
#pragma omp taskwait
}

static void only_allocated(void) {
  int *a = counting(N), *b = counting(N);
#pragma omp target teams distribute parallel for map(alloc : a[0 : N]) map(from : b[0 : N])
  for (int i = 0; i < N; ++i)
    b[i] = a[i]; // <- only_allocated: uninitialised-device-read
}

static void fresh_allocation(void) {
  int *counts = omp_target_alloc(N * sizeof(int), omp_get_default_device());
#pragma omp target teams distribute parallel for is_device_ptr(counts)
  for (int i = 0; i < N; ++i) {
#pragma omp atomic
    ++counts[i % 8]; // <- fresh_allocation: uninitialised-device-read
  }
}

static void border_not_written(void) {
  int *a = counting(N);
#pragma omp target teams distribute parallel for map(from : a[0 : N])
  for (int i = 1; i < N; ++i)
    a[i] = 1;
  sink = a[1];
  sink = a[0]; // <- border_not_written: uninitialised-host-read
}

int main(int argc, char **argv) {
  CASE(host_changed);
  CASE(reset_between_steps);
  CASE(present_so_not_copied);
  CASE(library_changed);
  CASE(short_update);
  CASE(strided_update);
  CASE(variable_set_on_host);
  CASE(variable_set_on_device);
  CASE(result_dropped);
  CASE(dropped_between_regions);
  CASE(entered_twice);
  CASE(write_undone);
  CASE(early_after_update);
  CASE(early_end_of_data);
  CASE(wait_for_another);
  CASE(task_after_another);
  CASE(update_too_soon);
  CASE(only_allocated);
  CASE(fresh_allocation);
  CASE(border_not_written);
}
