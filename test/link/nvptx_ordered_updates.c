// For NVIDIA an atomic update gets the fences that its order needs, and a relaxed one none.
// RUN: davit-cc -O2 -fopenmp --offload-arch=sm_90 %s -o %t
// RUN: %build/lib/davit/davit-link --extract=%t %t && cat %t.sm_90.*.ptx | FileCheck %s
//
// CHECK-NOT:  fence
// CHECK:      {{atom|red}}{{.*}}.add.{{.*}}, 1;
// CHECK-NEXT: fence.{{release|acq_rel}}.gpu;
// CHECK-NEXT: {{atom|red}}{{.*}}.add.{{.*}}, 2;
// CHECK-NEXT: fence.{{acquire|acq_rel}}.gpu;
int main(void) {
  int count = 0;
#pragma omp target map(count)
  {
    __atomic_fetch_add(&count, 1, __ATOMIC_RELAXED);
    __atomic_fetch_add(&count, 2, __ATOMIC_ACQ_REL);
  }
  return count;
}
