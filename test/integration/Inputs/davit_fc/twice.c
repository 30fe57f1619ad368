#include <omp.h>

int next(int x);

#pragma omp begin declare target
int twice_next(int x) { return 2 * next(x); }
#pragma omp end declare target

// 42 on a device.
int region_in_c(void) {
  int answer = 0;
#pragma omp target map(from : answer)
  answer = omp_is_initial_device() ? 0 : next(41);
  return answer;
}
