// A library for distances.py.
//
//   davit-cc -O3 -fopenmp --offload-arch=native -fPIC -shared distances.c -o libdistances.so -lm
#include <math.h>
#include <omp.h>

/// Fills the `count` x `count` matrix of distances between points of `rank` coordinates each.
/// Returns whether a device did the work.
int distances(const double *points, long count, long rank, double *matrix) {
  int on_device = 0;
#pragma omp target teams distribute parallel for collapse(2) map(to : points[0 : count * rank])    \
    map(from : matrix[0 : count * count]) map(tofrom : on_device)
  for (long i = 0; i < count; ++i)
    for (long j = 0; j < count; ++j) {
      double sum = 0;
      for (long k = 0; k < rank; ++k) {
        const double difference = points[i * rank + k] - points[j * rank + k];
        sum += difference * difference;
      }
      matrix[i * count + j] = sqrt(sum);
      if (i == 0 && j == 0)
        on_device = !omp_is_initial_device();
    }
  return on_device;
}
