// Runs every part, and calls into the other objects from a region of its own.
#include "parts.h"

#include <stdio.h>

static int failures;

void expect(const char *what, long actual, long expected) {
  if (actual == expected)
    return;
  ++failures;
  printf("%s is %ld, not %ld\n", what, actual, expected);
}

#pragma omp begin declare target
void double_in_main(int *values, int n) {
#pragma omp for
  for (int i = 0; i < n; ++i)
    values[i] *= 2;
}
#pragma omp end declare target

static void check_other_objects() {
  int values[10] = {}, on_device = 0;
#pragma omp target map(values, on_device)
  {
    on_device = !omp_is_initial_device();
#pragma omp parallel num_threads(4)
    add_index_in_library(values, 10);
    shared_counter += triple_in_debug_object(values[9]);
    printf("printed on the device: %d %s %.2f\n", values[3], "words", 1.25);
  }
#pragma omp target update from(shared_counter)
  EXPECT(on_device, 1);
  EXPECT(shared_counter, 40 + 27);
}

int main() {
  check_other_objects();
  check_debug_object();
  check_reductions();
  check_teams();
  check_tasks();
  check_calls();
  check_mapping();
  EXPECT(sum_in_shared_library(100), 4950 + 1);
  EXPECT(sum_in_shared_library(10), 45 + 2);
  puts(failures ? "FAIL" : "PASS");
  return failures != 0;
}
