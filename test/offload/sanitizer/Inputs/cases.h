// Runs the one of a test's functions that its argument names.
#pragma once

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { N = 96 };

static volatile double sink;

static inline int *counting(int count) {
  int *values = (int *)malloc(count * sizeof(int));
  for (int i = 0; i < count; ++i)
    values[i] = i;
  return values;
}

#define CASE(name)                                                                                 \
  if (argc > 1 && !strcmp(argv[1], #name))                                                         \
  name()
