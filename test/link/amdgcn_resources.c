// A plain loop needs no scratch memory, LDS, barrier or flat address on AMD GPUs.
// RUN: davit-cc -O3 -fopenmp --offload-arch=gfx90a,gfx942,gfx950,gfx1100 %s -o program
// RUN: davit-link --extract=module program
// RUN: for gpu in gfx90a gfx942 gfx950 gfx1100; do \
// RUN:   llvm-readelf --notes module.$gpu.*.hsaco | FileCheck %s --implicit-check-not='{{fixed_size: [1-9]}}' && \
// RUN:   llvm-objdump -d module.$gpu.*.hsaco | FileCheck %s --check-prefix=CODE \
// RUN:     --implicit-check-not='{{s_barrier|flat_(load|store|atomic)|scratch_|buffer_|ds_}}' || exit 1; done
// CHECK: .name: {{.*}}_axpy_
// CHECK: .uses_dynamic_stack: false
// CODE: global_store

void axpy(float a, const float *x, float *y, int n) {
#pragma omp target teams distribute parallel for map(to : x[0 : n]) map(tofrom : y[0 : n])
  for (int i = 0; i < n; ++i)
    y[i] += a * x[i];
}

void triad(double *a, const double *b, const double *c, long n) {
#pragma omp target teams distribute parallel for
  for (long i = 0; i < n; ++i)
    a[i] = b[i] + 3.0 * c[i];
}

int main(void) { return 0; }
