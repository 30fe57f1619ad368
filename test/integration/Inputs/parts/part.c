// NAME() gives 1 if its region ran on a device. With SPARE it cannot be linked for one.
#include <omp.h>

#define JOIN(a, b) a##b
#define HELPER(name) JOIN(name, _helper)

#pragma omp declare target
int defined_nowhere(void);

int HELPER(NAME)(void) {
#ifdef SPARE
  return defined_nowhere();
#else
  return !omp_is_initial_device();
#endif
}
#pragma omp end declare target

int NAME(void) {
  int on_device = 0;
#pragma omp target map(from : on_device)
  on_device = HELPER(NAME)();
  return on_device;
}
