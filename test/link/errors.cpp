// What a device cannot do is a link error that names the function and the construct.
//
// DEFINE: %{link} = not davit-c++ -fopenmp -O1 %s -o %t
// RUN: %{link} --offload-arch=spirv64 -DCALL='fibonacci(n)' 2>&1 | FileCheck %s --check-prefix=RECURSION
// RUN: %{link} --offload-arch=spirv64 -DCALL='on_stack(n)' 2>&1 | FileCheck %s --check-prefix=ALLOCA
// RUN: %{link} --offload-arch=spirv64 -DCALL='assembly(n)' 2>&1 | FileCheck %s --check-prefix=ASSEMBLY
// RUN: %{link} --offload-arch=gfx90a -DCALL='incomplete(n)' 2>&1 | FileCheck %s --check-prefix=UNDEFINED
//
// RUN: echo 'int elsewhere(double x) asm("_Z9elsewherei"); int elsewhere(double x) { return x; }' > other.cpp
// RUN: echo '#pragma omp declare target(elsewhere)' >> other.cpp
// RUN: %{link} --offload-arch=sm_90 -DCALL='elsewhere(n)' other.cpp 2>&1 | FileCheck %s --check-prefix=TYPES
//
// TYPES: davit-link: error: sm_90: the target region in 'main' at line {{[0-9]+}} calls 'elsewhere(int)' with
// RECURSION: davit-link: error: spirv64: 'fibonacci(int)' calls itself
// ALLOCA: davit-link: error: spirv64: 'on_stack(int)' uses alloca with a size that is known only at
// ASSEMBLY: davit-link: error: spirv64: 'assembly(int)' uses inline assembly
// UNDEFINED:      davit-link: error: gfx90a: undefined in device code:
// UNDEFINED-NEXT:   'elsewhere(int)', used by 'incomplete(int)'
// UNDEFINED-NEXT: Put each definition under `#pragma omp declare target`

int elsewhere(int n);
int incomplete(int n) { return elsewhere(n) + 1; }

int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }

int on_stack(int n) {
  auto *bytes = static_cast<volatile char *>(__builtin_alloca(n));
  return bytes[n / 2] = 1;
}

int assembly(int n) {
  asm volatile("nop");
  return n;
}

int main(int n, char **) {
#pragma omp target map(n)
  n = CALL;
  return n;
}
