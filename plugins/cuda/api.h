// The functions of CUDA's driver API that this plugin calls, and their errors as Status.
#pragma once

#include "common/plugin_sdk/driver.h"
#include "common/plugin_sdk/sized.h"

#include <cuda.h>

// The header renames these to versions that only recent drivers have.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end);

// clang-format off
#define DAVIT_CUDA_API(REQUIRED, OPTIONAL)                                                         \
  REQUIRED(cuInit) REQUIRED(cuDriverGetVersion) REQUIRED(cuGetErrorString)                         \
  REQUIRED(cuDeviceGetCount) REQUIRED(cuDeviceGet) REQUIRED(cuDeviceGetName)                       \
  REQUIRED(cuDeviceGetUuid) REQUIRED(cuDeviceGetAttribute) REQUIRED(cuDeviceTotalMem)              \
  REQUIRED(cuDevicePrimaryCtxRetain) REQUIRED(cuDevicePrimaryCtxRelease)                           \
  REQUIRED(cuCtxPushCurrent) REQUIRED(cuCtxPopCurrent)                                             \
  REQUIRED(cuCtxGetLimit) REQUIRED(cuCtxSetLimit)                                                  \
  REQUIRED(cuDeviceCanAccessPeer) REQUIRED(cuCtxEnablePeerAccess)                                  \
  REQUIRED(cuMemAlloc) REQUIRED(cuMemAllocManaged) REQUIRED(cuMemFree) REQUIRED(cuMemHostAlloc)    \
  REQUIRED(cuMemFreeHost) REQUIRED(cuMemHostRegister) REQUIRED(cuMemHostUnregister)                \
  REQUIRED(cuMemcpyAsync) REQUIRED(cuMemcpyPeerAsync) REQUIRED(cuMemsetD8Async)                    \
  REQUIRED(cuModuleLoadDataEx) REQUIRED(cuModuleUnload) REQUIRED(cuModuleGetFunction)              \
  REQUIRED(cuModuleGetGlobal) REQUIRED(cuFuncGetAttribute) REQUIRED(cuFuncSetAttribute)            \
  REQUIRED(cuOccupancyMaxActiveBlocksPerMultiprocessor) REQUIRED(cuLaunchKernel)                   \
  REQUIRED(cuStreamCreate) REQUIRED(cuStreamDestroy) REQUIRED(cuStreamSynchronize)                 \
  REQUIRED(cuStreamWaitEvent) REQUIRED(cuEventCreate) REQUIRED(cuEventDestroy)                     \
  REQUIRED(cuEventRecord) REQUIRED(cuEventQuery) REQUIRED(cuEventSynchronize)                      \
  REQUIRED(cuEventElapsedTime)                                                                     \
  OPTIONAL(cuGraphCreate) OPTIONAL(cuGraphDestroy) OPTIONAL(cuGraphAddKernelNode)                  \
  OPTIONAL(cuGraphInstantiateWithFlags) OPTIONAL(cuGraphLaunch) OPTIONAL(cuGraphExecDestroy)       \
  OPTIONAL(cuModuleGetFunctionCount) OPTIONAL(cuModuleEnumerateFunctions) OPTIONAL(cuFuncLoad)   \
  OPTIONAL(cuStreamWriteValue32)
// clang-format on

namespace davit::cuda {

struct Api {
  Status bind(const DriverLibrary &library);
  DAVIT_CUDA_API(DAVIT_DECLARE_SYMBOL, DAVIT_DECLARE_SYMBOL)
};
extern constinit Api api;

[[gnu::cold]] Status error_of(const char *call, CUresult code);

inline Status checked(const char *call, CUresult code) {
  return code == CUDA_SUCCESS ? Status() : error_of(call, code);
}

inline CUdeviceptr device_pointer(const void *memory) {
  return reinterpret_cast<CUdeviceptr>(memory);
}

inline void *plain_pointer(CUdeviceptr memory) {
  return reinterpret_cast<void *>(memory); // NOLINT(performance-no-int-to-ptr): CUDA's own type.
}

} // namespace davit::cuda

// `kind` is PROMPT, BUILDS or WAITS. CU_CODE gives the driver's code, and CU_CALL a Status.
#define CU_CODE(kind, function, ...)                                                               \
  ::davit::call_driver(#function, DAVIT_CALL_##kind, ::davit::cuda::api.function, __VA_ARGS__)
#define CU_CALL(kind, function, ...)                                                               \
  ::davit::cuda::checked(#function,                                                                \
                         ::davit::call_driver(#function, DAVIT_CALL_##kind,                        \
                                              ::davit::cuda::api.function, __VA_ARGS__))
