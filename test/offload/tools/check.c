// Each report of `davit-run --check`, for a planted mistake. Only errors change the exit status.
// RUN: report() { exits $1 davit-run --check %exe $2 2>&1 | FileCheck %s --check-prefix=$2 --implicit-check-not=check:; }; \
// RUN: report 0 CORRECT && report 1 STRAY && report 1 BEYOND && report 1 LOST && report 0 UNREAD && \
// RUN: report 0 LEAK && report 0 REPEAT
#include "davit_test.h"

#include <stdlib.h>
#include <string.h>

enum { kCount = 64 };

static void stray(void) {
  int *unmapped = malloc(sizeof(int)), is_null = 0;
  // STRAY: check: error: {{.*}}check.c:[[@LINE+2]]: the region uses the pointer 'unmapped', but
  // STRAY: check: errors: 1, warnings: 0, advice: 0
#pragma omp target map(from : is_null)
  is_null = !unmapped;
  free(unmapped);
}

static void fill(int *values, int mapped, int written) {
  // BEYOND: check: error: {{.*}}:[[@LINE+2]]: the region wrote up to 8 bytes past the end of 'values[0:mapped]' (248 bytes
  // BEYOND: check: errors: 1, warnings: 0, advice: 0
#pragma omp target map(from : values[0 : mapped])
  for (int i = 0; i < written; ++i)
    values[i] = ON_DEVICE;
}

static void lose(int *result) {
  // LOST: check: error: {{.*}}:[[@LINE+4]]: the region wrote 'result[0:kCount]', which was unmapped
  // LOST: check: errors: 1, warnings: 0, advice: 0
  // UNREAD: check: warning: {{.*}}:[[@LINE+2]]: the region wrote 'values', {{.*}} unless it is scratch
  // UNREAD: check: errors: 0, warnings: 1, advice: 0
#pragma omp target map(to : result[0 : kCount])
  result[3] = 77;
}

static void leak(int *kept) {
  // LEAK-DAG: check: warning: {{.*}}:[[@LINE+3]]: 'kept[0:kCount]' is still mapped at exit
  // LEAK-DAG: check: warning: {{.*}}+0x{{.*}}: memory from omp_target_alloc is still allocated at exit; free it (1 in all, 100 B)
  // LEAK: check: errors: 0, warnings: 2, advice: 0
#pragma omp target enter data map(to : kept[0 : kCount])
  omp_target_alloc(100, omp_get_default_device());
}

static void repeat(int *input) {
  int sum = 0;
  for (int i = 0; i < 5; ++i) {
    // REPEAT-DAG: check: advice: {{.*}}:[[@LINE+3]]: 'input[0:kCount]' was copied to the device unchanged 5 times (1.2 KiB, {{.*}} wasted); {{.*}} 'target enter data map(to: input[0:kCount])'
    // REPEAT-DAG: check: advice: {{.*}} was copied to the host unchanged 5 times {{.*}} 'map(to: input[0:kCount])'
    // REPEAT: check: errors: 0, warnings: 0, advice: 2
#pragma omp target map(tofrom : input[0 : kCount], sum)
    sum += input[i] + 1;
    sum += 100;
  }
}

int main(int argc, char **argv) {
  const char *mistake = argc > 1 ? argv[1] : "";
  static int values[kCount];
  // CORRECT: check: errors: 0, warnings: 0, advice: 0
  fill(values, strcmp(mistake, "BEYOND") ? kCount : kCount - 2, kCount);
  if (!strcmp(mistake, "STRAY"))
    stray();
  if (!strcmp(mistake, "LOST"))
    lose(values);
  if (!strcmp(mistake, "UNREAD")) {
#pragma omp target data map(to : values)
    lose(values);
  }
  if (!strcmp(mistake, "LEAK"))
    leak(values);
  if (!strcmp(mistake, "REPEAT"))
    repeat(values);
  return test_result(values[0]);
}
