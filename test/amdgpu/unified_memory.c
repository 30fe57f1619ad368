// Under unified_shared_memory, omp_target_alloc gives the GPU's own memory if the host and the
// other GPUs can reach that. XNACK is advised only where there is such a thing.
// DEVICES: hsa-sim
// RUN: HSA_XNACK=1 HSA_SIM_LARGE_BAR=1 HSA_SIM_TRACE=1 passes %exe gpu 2>log
// RUN: grep -c "the host's writes were flushed" log
// RUN: HSA_XNACK=1 passes %exe host
// RUN: not %exe 2>&1 | grep -F 'set HSA_XNACK=1'
// RUN: HSA_SIM_NO_XNACK=1 not %exe 2>&1 | FileCheck %s --implicit-check-not=XNACK
// CHECK: cannot use the host's memory; map the data
#include "davit_test.h"

#include <dlfcn.h>
#include <hsa/hsa_ext_amd.h>
#include <string.h>

#pragma omp requires unified_shared_memory

static int is_on_gpu(void *memory) {
  void *rocr = dlopen("libhsa-runtime64.so.1", RTLD_NOW | RTLD_NOLOAD);
  hsa_amd_pointer_info_t info = {.size = sizeof info};
  hsa_device_type_t type = HSA_DEVICE_TYPE_CPU;
#define CALL(name, ...) CHECK_EQ(((__typeof__(&(name)))dlsym(rocr, #name))(__VA_ARGS__), 0)
  CALL(hsa_amd_pointer_info, memory, &info, NULL, NULL, NULL);
  CALL(hsa_agent_get_info, info.agentOwner, HSA_AGENT_INFO_DEVICE, &type);
  return type == HSA_DEVICE_TYPE_GPU;
}

int main(int argc, char **argv) {
  int on_device = 0;
#pragma omp target map(from : on_device)
  on_device = ON_DEVICE;
  int *memory = omp_target_alloc(sizeof(int), 0);
  CHECK_EQ(is_on_gpu(memory), !strcmp(argv[argc - 1], "gpu"));
  *memory = 40;
  for (int device = 0; device < 2; ++device) {
#pragma omp target device(device) map(tofrom : on_device)
    on_device = ON_DEVICE, ++*memory;
  }
  CHECK_EQ(*memory, 42);
  return test_result(on_device);
}
