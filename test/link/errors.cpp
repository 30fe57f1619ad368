// What a device cannot do is a link error that names the construct, its function, file and line.
//
// DEFINE: %{link} = not davit-c++ -fopenmp -O1 %s -o %t
// RUN: %{link} --offload-arch=spirv64 -DCALL='assembly(n)' 2>&1 | FileCheck %s --check-prefix=ASSEMBLY
// RUN: %{link} --offload-arch=gfx90a -DCALL='incomplete(n)' 2>&1 | FileCheck %s --check-prefix=UNDEFINED
//
// RUN: echo 'int elsewhere(double x) asm("_Z9elsewherei"); int elsewhere(double x) { return x; }' > other.cpp
// RUN: echo '#pragma omp declare target(elsewhere)' >> other.cpp
// RUN: %{link} --offload-arch=sm_90 -DCALL='elsewhere(n)' other.cpp 2>&1 | FileCheck %s --check-prefix=TYPES
//
// TYPES: davit-link: error: sm_90: the target region in 'main' {{.*}}errors.cpp:{{[0-9]+}}) calls 'elsewhere(int)' with
// ASSEMBLY: davit-link: error: spirv64: 'assembly(int)' ({{.*}}errors.cpp:[[#@LINE+9]]) uses inline assembly
// UNDEFINED:      davit-link: error: gfx90a: undefined in device code:
// UNDEFINED-NEXT:   'elsewhere(int)', used by 'incomplete(int)' ({{.*}}errors.cpp:[[#@LINE+4]])
// UNDEFINED-NEXT: Put each definition under `#pragma omp declare target`

int elsewhere(int n);
int incomplete(int n) { return elsewhere(n) + 1; }

int assembly(int n) {
  asm volatile("nop");
  return n;
}

int main(int n, char **) {
#pragma omp target map(n)
  n = CALL;
  return n;
}
