// A program that calls cuBLAS and offloads ends cleanly, whichever starts the driver, and releases
// all its objects. So does one under compute-sanitizer, which loads the driver before either.
//
// DEVICES: cuda
// REQUIRES: has-cuda-toolkit
// TIMEOUT: 7200
// RUN: source %S/Inputs/common.sh
// RUN: toolkit=${CUDA_PATH:-/usr/local/cuda} && export CUBLAS=$toolkit/lib64/libcublas.so PATH=$PATH:$toolkit/bin
// RUN: for first in cublas davit; do scenario "$first first" releases_all succeeds %exe $first || exit; done
// RUN: scenario "cuBLAS is there from the start" releases_all succeeds env LD_PRELOAD=$CUBLAS %exe cublas
// RUN: checked() { ends 0 compute-sanitizer --error-exitcode 9 "$@" && grep -x PASS out && \
// RUN:   grep 'ERROR SUMMARY: 0 errors' out && ! grep '^davit: ' err; }
// RUN: scenario "compute-sanitizer" checked --leak-check full %exe alone
// RUN: scenario "compute-sanitizer, objects counted" releases_all checked %exe alone
// RUN: scenario "compute-sanitizer and cuBLAS" checked %exe cublas
#include "Inputs/offload.h"

#include <dlfcn.h>

enum { COUNT = 1000 };
static double x[COUNT];
static void *library, *handle;

static void start_cublas(void) {
  library = dlopen(getenv("CUBLAS"), RTLD_NOW);
  REQUIRE(library);
  REQUIRE(((int (*)(void **))dlsym(library, "cublasCreate_v2"))(&handle) == 0);
}

static double dot_by_cublas(void) {
  int (*dot)(void *, int, const double *, int, const double *, int, double *) =
      dlsym(library, "cublasDdot_v2");
  double result = 0;
#pragma omp target data use_device_addr(x)
  REQUIRE(dot(handle, COUNT, x, 1, x, 1, &result) == 0);
  return result;
}

/// Older than the handlers of the driver and of cuBLAS.
static void last(void) {
  offload(2);
#pragma omp target exit data map(from : x)
  REQUIRE(x[COUNT - 1] == 3);
  puts("PASS");
}

int main(int argc, char **argv) {
  atexit(last);
  if (SCENARIO("cublas"))
    start_cublas();
#pragma omp target enter data map(alloc : x)
#pragma omp target teams distribute parallel for
  for (int i = 0; i < COUNT; ++i)
    x[i] = omp_is_initial_device() ? 0 : 3;
  if (SCENARIO("davit"))
    start_cublas();
  if (handle) {
    REQUIRE(dot_by_cublas() == 9 * COUNT);
    REQUIRE(((int (*)(void *))dlsym(library, "cublasDestroy_v2"))(handle) == 0);
  }
}
