// A plain loop needs neither scratch memory nor LDS on AMD's data-centre GPUs.
// RUN: davit-cc -O3 -fopenmp --offload-arch=gfx90a,gfx942 %s -o program
// RUN: davit-link --extract=module program
// RUN: llvm-readelf --notes module.gfx90a.*.hsaco | FileCheck %s
// RUN: llvm-readelf --notes module.gfx942.*.hsaco | FileCheck %s
// CHECK: .group_segment_fixed_size: 0{{$}}
// CHECK: .name: {{.*}}_triad_
// CHECK: .private_segment_fixed_size: 0{{$}}
// CHECK: .uses_dynamic_stack: false

void triad(double *a, const double *b, const double *c, long n) {
#pragma omp target teams distribute parallel for
  for (long i = 0; i < n; ++i)
    a[i] = b[i] + 3.0 * c[i];
}

int main(void) { return 0; }
