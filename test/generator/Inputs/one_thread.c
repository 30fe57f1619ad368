// OpenMP's routines for a generated file that is built without -fopenmp, and so has one thread.
#include <omp.h>

int omp_get_thread_num(void) { return 0; }
int omp_get_num_threads(void) { return 1; }

// A lock is the number of times that it is set.
#define DEFINE_LOCK(family)                                                                        \
  void omp_init_##family(omp_##family##_t *lock) { *(int *)lock = 0; }                             \
  void omp_destroy_##family(omp_##family##_t *lock) { *(int *)lock = -1; }                         \
  void omp_set_##family(omp_##family##_t *lock) { ++*(int *)lock; }                                \
  void omp_unset_##family(omp_##family##_t *lock) { --*(int *)lock; }                              \
  int omp_test_##family(omp_##family##_t *lock) { return ++*(int *)lock; }

DEFINE_LOCK(lock)
DEFINE_LOCK(nest_lock)
