// A SPIR-V kernel asks of a device only what it uses, and has better forms for those that have
// more.
//
// REQUIRES: has-spirv-val
// RUN: build() { davit-cc -O3 -fopenmp --offload-arch=spirv64 -shared -fPIC -D$1 %s -o $1 && \
// RUN:   davit-link --extract=$1 $1 > $1.kernels && for module in $1.*.spv; do spirv-val $module || return; done; }
// RUN: show() { for module in $(grep 'gpu shape' $1.kernels | grep -oP "$2" | sort -u); do spirv-dis $module; done; }
// RUN: general='(?<= in )\S+'; better='(?<= or )\S+'
//
// No module of a plain loop has a barrier, a generic pointer or a variable on the stack.
// RUN: build AXPY; for module in AXPY.*.spv; do spirv-dis $module; done > axpy
// RUN: grep -q OpStore axpy && not grep -E 'Barrier|Generic|OpVariable .* Function' axpy
// RUN: not grep ' or ' AXPY.kernels
//
// RUN: build DOT; show DOT "$general" > portable; show DOT "$better" > better
// RUN: show DOT ' in \S+ or \K\S+' > best; grep -q OpStore best && not grep Generic best
// RUN: not grep -E 'Generic|OpMemoryBarrier|GroupNonUniform|Int64Atomics' portable
// RUN: show DOT '\S+$' > merged; test $(grep -c OpControlBarrier merged) = $(grep -c OpEntryPoint merged)
// RUN: grep -q OpGroupNonUniformShuffle better
//
// RUN: build SCATTER; show SCATTER "$general" > portable; show SCATTER "$better" > better
// RUN: grep -q OpAtomicCompareExchange portable && not grep OpAtomicFAdd portable
// RUN: grep -q OpAtomicFAddEXT better && not grep OpAtomicCompareExchange better
//
// A pointer that is loaded needs no test of its tag, unless a variable's address may be stored
// there.
// RUN: build ROWS; show ROWS "$general" > portable
// RUN: grep -q OpStore portable && not grep -E 'Generic|OpConvertPtrToU' portable
#ifdef AXPY
void axpy(double *y, const double *x, double a, long n) {
#pragma omp target teams distribute parallel for
  for (long i = 0; i < n; ++i)
    y[i] += a * x[i];
}
#elif defined(DOT)
double dot(const double *y, const double *x, long n) {
  double sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (long i = 0; i < n; ++i)
    sum += y[i] * x[i];
  return sum;
}
#elif defined(SCATTER)
void scatter(float *bins, const int *keys, const float *weights, int n) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; ++i) {
#pragma omp atomic
    bins[keys[i]] -= weights[i];
  }
}
#else
void clear_diagonal(float **rows, int n) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; ++i)
    rows[i][i] = 0;
}
#endif
