#include "parts.h"

#include <omp.h>

#pragma omp begin declare target
static int runs;
#pragma omp end declare target

int run_in_shared_library() {
  int result = 0;
#pragma omp target map(from : result)
  result = omp_is_initial_device() ? -1 : ++runs;
  return result;
}
