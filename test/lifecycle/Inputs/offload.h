// What the lifecycle programs share. They stop at the first failure, wherever in exit they are.
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) require(!!(condition), __FILE__, __LINE__, #condition)

static inline void require(int holds, const char *file, int line, const char *text) {
  if (holds)
    return;
  printf("FAIL: %s:%d: %s\n", file, line, text);
  fflush(stdout);
  _Exit(99);
}

/// Whether the program's first argument is `name`.
#define SCENARIO(name) (argc > 1 && strcmp(argv[1], name) == 0)

#ifdef _OPENMP
#include <omp.h>

/// Requires that a region runs on the device and gives the right answer.
static inline void offload_to(int device, int x) {
  int got = -1;
#pragma omp target map(from : got) device(device)
  got = omp_is_initial_device() ? -1 : x + 1;
  REQUIRE(got == x + 1);
}

static inline void offload(int x) { offload_to(omp_get_default_device(), x); }

static inline void offload_deferred(int x) {
  int got = -1;
#pragma omp target map(from : got) nowait
  got = omp_is_initial_device() ? -1 : x + 2;
#pragma omp taskwait
  REQUIRE(got == x + 2);
}
#endif
