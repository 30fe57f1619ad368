// Each report of `davit-run --check`, for a planted mistake. Only errors change the exit status.
// RUN: report() { exits $1 davit-run --check %exe $2 2>&1 | FileCheck %s --check-prefix=$2 --implicit-check-not=check:; }; \
// RUN: report 0 CORRECT && report 0 STRAY && report 1 BEYOND && report 0 SOMETIMES && \
// RUN: report 0 LEAK && report 0 REPEAT
#include "davit_test.h"

#include <stdlib.h>
#include <string.h>

enum { kCount = 64 };

static void stray(void) {
  int *unmapped = malloc(sizeof(int)), is_null = 0;
  // STRAY: check: advice: {{.*}}check.c:[[@LINE+2]]: the region is given the pointer 'unmapped', to host
  // STRAY: check: errors: 0, advice: 1
#pragma omp target map(from : is_null)
  is_null = !unmapped;
  free(unmapped);
}

static void fill(int *values, int mapped, int written) {
  // BEYOND: check: error: {{.*}}:[[@LINE+2]]: the region wrote up to 8 bytes past the end of 'values[0:mapped]' (248 bytes
  // BEYOND: check: errors: 1, advice: 0
#pragma omp target map(from : values[0 : mapped])
  for (int i = 0; i < written; ++i)
    values[i] = ON_DEVICE;
}

// Only some of its copies move anything new, and a private copy is no mistake.
static void limit(int *values) {
  // SOMETIMES: check: errors: 0, advice: 0
  for (int i = 0; i < 6; ++i) {
    values[1] = i * i;
#pragma omp target map(tofrom : values[0 : kCount])
    values[1] = values[1] > 20 ? 20 : values[1];
  }
#pragma omp target map(to : values[0 : kCount])
  values[3] = 77;
}

static void leak(int *kept) {
  // LEAK-DAG: check: advice: {{.*}}:[[@LINE+3]]: 'kept[0:kCount]' is still mapped at exit
  // LEAK-DAG: check: advice: {{.*}}+0x{{.*}}: memory from omp_target_alloc is still allocated at exit (1 in all, 100 B)
  // LEAK: check: errors: 0, advice: 2
#pragma omp target enter data map(to : kept[0 : kCount])
  omp_target_alloc(100, omp_get_default_device());
}

static void repeat(int *input) {
  int sum = 0;
  for (int i = 0; i < 5; ++i) {
    // REPEAT-DAG: check: advice: {{.*}}:[[@LINE+3]]: in this run, 'input[0:kCount]' was copied to the device unchanged 5 times (1.2 KiB,
    // REPEAT-DAG: check: advice: {{.*}} was copied to the host unchanged 5 times
    // REPEAT: check: errors: 0, advice: 2
#pragma omp target map(tofrom : input[0 : kCount], sum)
    sum += input[i] + 1;
    sum += 100;
  }
}

int main(int argc, char **argv) {
  const char *mistake = argc > 1 ? argv[1] : "";
  static int values[kCount];
  // CORRECT: check: errors: 0, advice: 0
  fill(values, strcmp(mistake, "BEYOND") ? kCount : kCount - 2, kCount);
  if (!strcmp(mistake, "STRAY"))
    stray();
  if (!strcmp(mistake, "SOMETIMES"))
    limit(values);
  if (!strcmp(mistake, "LEAK"))
    leak(values);
  if (!strcmp(mistake, "REPEAT"))
    repeat(values);
  return test_result(values[0]);
}
