// Multiplies two mapped matrices with cuBLAS, in order with the regions before and after.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <omp.h>
#include <stdint.h>
#include <stdio.h>

enum { N = 512 };
static double a[N * N], b[N * N], c[N * N];

static int multiply(void) {
  omp_interop_t interop = omp_interop_none;
#pragma omp interop init(targetsync : interop) depend(in : a, b)
  cudaSetDevice((int)(intptr_t)omp_get_interop_ptr(interop, omp_ipr_device, NULL));
  cublasHandle_t handle = NULL;
  int failed = cublasCreate(&handle) ||
               cublasSetStream(handle, omp_get_interop_ptr(interop, omp_ipr_targetsync, NULL));
  const double one = 1, zero = 0;
#pragma omp target data use_device_addr(a, b, c)
  failed = failed ||
           cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &one, a, N, b, N, &zero, c, N);
  // This waits for the stream.
#pragma omp interop destroy(interop) depend(out : c)
  return cublasDestroy(handle) || failed;
}

int main(void) {
  double sum = 0;
  int failed = 0;
#pragma omp target data map(alloc : a, b, c)
  {
#pragma omp target teams distribute parallel for depend(out : a, b) nowait
    for (int i = 0; i < N * N; ++i)
      a[i] = 2, b[i] = 3;
    failed = multiply();
#pragma omp target teams distribute parallel for depend(in : c) reduction(+ : sum)
    for (int i = 0; i < N * N; ++i)
      sum += c[i];
  }
  printf("The mean element is %g\n", sum / N / N);
  return failed;
}
