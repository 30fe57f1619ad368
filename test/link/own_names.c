// A program may have its own use for the names that CUDA and HIP add to <math.h>, and needs no CUDA
// toolkit to be compiled.
// RUN: for arch in sm_90 gfx90a; do for language in c c++; do \
// RUN:   davit-cc -Werror -x $language --offload-arch=$arch --cuda-path=/none --offload-device-only \
// RUN:     -S -emit-llvm %s -o - | FileCheck %s; \
// RUN: done; done
#ifndef __cplusplus
#define max(a, b) ((a) > (b) ? (a) : (b))
#endif
#define normcdf(x) sin((x) * M_PI)
#include <math.h>

#pragma omp begin declare target
double min = 3;
static double rcbrt(double x) { return x + 42; }
double norm(const double *values, int count) { return values[count - 1]; }
float powi(float x, float y) { return x + y; }
#ifdef __cplusplus
int max(int a, int b) { return a + b; }
#endif

// CHECK-LABEL: define {{.*}}use_all
// CHECK: call {{.*}} @{{rcbrt|_ZL5rcbrtd}}(
// CHECK: call {{.*}} @{{norm|_Z4normPKdi}}(
// CHECK: call {{.*}} @{{powi|_Z4powiff}}(
double use_all(double x) {
  return rcbrt(x) + norm(&x, 1) + powi(x, 2) + max(1, 2) + min + normcdf(x) + pow(x, 2);
}
#pragma omp end declare target
