// What the plugin for Clang cannot repair is an error, with its line and a way around.
// RUN: not davit-cc -fopenmp --offload-arch=host -c %s -o %t.o 2>&1 | FileCheck %s
#include <omp.h>

void refused(int n, int x, int *first) {
  // CHECK-DAG: refusals.c:[[@LINE+1]]:{{.*}} error: 'linear' cannot {{.*}} leave out 'collapse'
#pragma omp simd collapse(2) linear(x)
  for (int i = 0; i < n; ++i)
    for (int j = i; j < n; ++j)
      ++x;
  // CHECK-DAG: refusals.c:[[@LINE+1]]:{{.*}} error: {{.*}} over pointers {{.*}} count with integers
#pragma omp parallel for collapse(2) lastprivate(x)
  for (int *p = first; p < first + n; ++p)
    for (int *q = p; q < first + n; ++q)
      x = *q;
  // CHECK-DAG: refusals.c:[[@LINE+1]]:{{.*}} error: 'allocate' cannot {{.*}} copy of 'x' {{.*}} directive
#pragma omp taskloop firstprivate(x) allocate(align(256) : x)
  for (int i = 0; i < n; ++i)
    ++x;
  // CHECK-DAG: refusals.c:[[@LINE+1]]:{{.*}} error: 'x' cannot be both {{.*}} map the variable
#pragma omp target parallel for firstprivate(x) lastprivate(x) nowait
  for (int i = 0; i < n; ++i)
    ++x;
}
