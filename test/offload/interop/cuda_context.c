// Regions share memory with the program's own CUDA code, and leave its current context alone.
// DEVICES: cuda
#include "davit_test.h"

#include <dlfcn.h>

static void *driver;
#define CUDA(name, ...) CHECK_EQ(((int (*)())dlsym(driver, #name))(__VA_ARGS__), 0)

static int increment(int *value) {
  int on_device = 0;
#pragma omp target is_device_ptr(value) map(from : on_device)
  {
    on_device = ON_DEVICE;
    if (value)
      ++*value;
  }
  return on_device;
}

int main(void) {
  void *primary = 0, *own = 0, *current = 0;
  int *memory = 0, value = 40;
  driver = dlopen("libcuda.so.1", RTLD_NOW);

  int on_device = increment(0);
  CUDA(cuCtxGetCurrent, &current);
  CHECK(current == 0);

  CUDA(cuDevicePrimaryCtxRetain, &primary, 0);
  CUDA(cuCtxSetCurrent, primary);
  CUDA(cuMemAlloc_v2, &memory, sizeof value);
  CUDA(cuMemcpyHtoD_v2, memory, &value, sizeof value);
  CUDA(cuStreamSynchronize, (void *)0);
  on_device &= increment(memory);

  CUDA(cuCtxCreate_v2, &own, 0, 0);
  on_device &= increment(memory);
  CUDA(cuCtxGetCurrent, &current);
  CHECK(current == own);
  CUDA(cuCtxDestroy_v2, own);

  CUDA(cuMemcpyDtoH_v2, &value, memory, sizeof value);
  CHECK_EQ(value, 42);
  return test_result(on_device);
}
