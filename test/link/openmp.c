// What davit-link leaves of each kind of region, in the variant that assumes nothing.
//
// DEFINE: %{general} = -Xoffload-linker --disable=single-pass,disjoint-arrays
// RUN: davit-cc -O3 -fopenmp --offload-arch=sm_90 -shared -fPIC %s -o gpu -Xoffload-linker --dump=ptx %{general}
// RUN: davit-link --extract=ptx gpu | tail -n +2 | paste - - | FileCheck %s --check-prefix=TRAITS
// RUN: FileCheck %s --check-prefix=GPU --implicit-check-not=alloca \
// RUN:   --implicit-check-not='call {{.*}}@__kmpc' < ptx.gpu.optimised.ll
// RUN: davit-cc -O3 -fopenmp --offload-arch=spirv64 -shared -fPIC %s -o library \
// RUN:   -Xoffload-linker-spirv64 --dump=step %{general}
// RUN: FileCheck %s --check-prefix=CPU --implicit-check-not=ControlBarrier < step.cpu.optimised.ll
// RUN: FileCheck %s --check-prefix=SPIRV < step.gpu.lowered.ll
//
// TRAITS: triad{{.*}} max_threads=1024 wanted_threads=0 work_unit=thread scratch=0 workspace=0+0 may_have_fewer_teams{{$}}
// TRAITS: stencil{{.*}} work_unit=thread scratch=0 workspace=0+0 costly_start may_have_fewer_teams{{$}}
// TRAITS: dot{{.*}} work_unit=thread scratch=8 workspace=0+0 reduces_across_teams may_have_fewer_teams{{$}}
// TRAITS: rows{{.*}} work_unit=team scratch=0 workspace=0+0{{$}}
// TRAITS: in_order{{.*}} work_unit=thread-as-team scratch=0 workspace=0+0 may_have_fewer_teams{{$}}
// TRAITS: serial{{.*}} max_threads=1 wanted_threads=0 work_unit=none
// TRAITS: three{{.*}} max_threads=3 wanted_threads=3 work_unit=none scratch=0 workspace=0+0 threads_visible{{$}}
#include <omp.h>

// One loop over the grid, with no division, barrier or shared memory.
// GPU-LABEL: define {{.*}}_triad_
// GPU-NOT:   {{div |barrier|addrspace\(3\)}}
// GPU:       phi i64
// GPU-NOT:   {{div |barrier|addrspace\(3\)|phi}}
// GPU:       {{^}}}
// CPU-LABEL: define {{.*}}_triad_
// CPU:       store <8 x double>
// SPIRV-LABEL: define {{.*}}_triad_
// SPIRV-NOT:   Barrier
void triad(double *a, const double *b, const double *c, long n) {
#pragma omp target teams distribute parallel for
  for (long i = 0; i < n; ++i)
    a[i] = b[i] + 3 * c[i];
}

// The indices are carried: a comparison and a subtraction end the loop, and no division.
// GPU-LABEL: define {{.*}}_stencil_
// GPU:       load double
// GPU-NOT:   div
// GPU:       icmp u{{ge|lt}} i64
// GPU-NOT:   div
// GPU:       br {{.*}} !llvm.loop
// CPU-LABEL: define {{.*}}_stencil_
// CPU:       store <8 x double>
// SPIRV-LABEL: define {{.*}}_stencil_
void stencil(double *a, const double *b, int w) {
#pragma omp target teams distribute parallel for collapse(2)
  for (int y = 1; y < w - 1; ++y)
    for (int x = 1; x < w - 1; ++x)
      a[(long)y * w + x] = b[(long)y * w + x - 1] + b[(long)y * w + x + w];
}

// Shuffles, and one atomic operation a team.
// GPU-LABEL: define {{.*}}_dot_
// GPU:       shfl.sync.down
// GPU:       atomicrmw add
// GPU-NOT:   atomicrmw
// CPU-LABEL: define {{.*}}_dot_
// CPU:       phi <8 x double>
// SPIRV-LABEL: define {{.*}}_dot_
// SPIRV:       ControlBarrier
// SPIRV-NOT:   ControlBarrier
double dot(const double *b, const double *c, long n) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (long i = 0; i < n; ++i)
    sum += b[i] * c[i];
  return sum;
}

// All threads run the outer loop, so there is no switch on the leader's place, and what the region
// only reads does not pass through shared memory.
// GPU-LABEL: define {{.*}}_rows_
// GPU-NOT:   {{switch|load ptr}}
// CPU-LABEL: define {{.*}}_rows_
// CPU:       phi <8 x double>
// SPIRV-LABEL: define {{.*}}_rows_
void rows(double *a, const double *b, int w) {
#pragma omp target teams distribute
  for (int y = 0; y < w; ++y) {
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int x = 0; x < w; ++x)
      sum += b[(long)y * w + x];
    a[y] = sum;
  }
}

// A sum that is no OpenMP reduction keeps its order.
// GPU-LABEL: define {{.*}}_in_order_
// GPU:       sreg.tid.x
// CPU-LABEL: define {{.*}}_in_order_
// CPU-NOT:   x double>
void in_order(double *a, const double *b, int w) {
#pragma omp target teams distribute
  for (int y = 0; y < w; ++y) {
    double sum = 0;
    for (int x = 0; x < w; ++x)
      sum += b[(long)y * w + x];
    a[y] = sum;
  }
}

// GPU-LABEL:  define {{.*}}_serial_
// GPU-NOT:    call
// GPU:        ret void
// CPU-LABEL:  define {{.*}}_serial_
void serial(int *a) {
#pragma omp target
  a[0] = omp_get_level();
}

// A region that asks for threads and looks at them has no Cpu shape.
// GPU-LABEL: define {{.*}}_three_
// CPU-NOT:   _three_
void three(int *a) {
#pragma omp target parallel num_threads(3)
  a[omp_get_thread_num()] = 1;
}
