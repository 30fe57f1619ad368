// Which atomics get the GPU's own instruction, and which keep a compare-exchange loop beside it.
// RUN: code() { davit-cc -O3 -fopenmp --offload-arch=$1 %s -o program "${@:2}" && \
// RUN:   rm -f module.* && davit-link --extract=module program && llvm-objdump -d module.*.hsaco; }
// RUN: code gfx90a | FileCheck %s --check-prefixes=NATIVE,LOOP
// RUN: code gfx942 | FileCheck %s --check-prefix=NATIVE --implicit-check-not=cmpswap
// RUN: code gfx90a -DWITHOUT_COMPARE -fno-atomic-fine-grained-memory -fno-atomic-remote-memory \
// RUN:   -fatomic-ignore-denormal-mode | FileCheck %s --check-prefix=NATIVE --implicit-check-not=cmpswap
// RUN: code gfx90a | grep -c global_atomic_smax
// NATIVE-DAG: global_atomic_add_f32
// NATIVE-DAG: global_atomic_add_f64
// NATIVE-DAG: global_atomic_or
// LOOP-DAG: global_atomic_cmpswap

float everywhere[64];
#pragma omp declare target to(everywhere)

void scatter(const int *keys, double *sums, int *bits, int n) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; ++i) {
    const int key = keys[i];
#pragma omp atomic
    everywhere[key] += (float)i;
#pragma omp atomic
    sums[key] += i;
#pragma omp atomic
    bits[key] |= i;
#ifndef WITHOUT_COMPARE
#pragma omp atomic compare
    if (bits[key + 1] < i) {
      bits[key + 1] = i;
    }
#endif
  }
}

int main(void) { return 0; }
