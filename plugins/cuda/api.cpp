#include "plugins/cuda/api.h"

#include <string>

namespace davit::cuda {
namespace {

davit_error_kind kind_of(CUresult code) {
  switch (code) {
  case CUDA_ERROR_NO_DEVICE:
  case CUDA_ERROR_STUB_LIBRARY:
    return DAVIT_ERROR_NO_DRIVER;
  case CUDA_ERROR_OUT_OF_MEMORY:
    return DAVIT_ERROR_OUT_OF_MEMORY;
  case CUDA_ERROR_NOT_FOUND:
    return DAVIT_ERROR_NOT_FOUND;
  case CUDA_ERROR_NOT_SUPPORTED:
  case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
  case CUDA_ERROR_NO_BINARY_FOR_GPU:
    return DAVIT_ERROR_UNSUPPORTED;
  // After any of these the driver refuses all further work in the context.
  case CUDA_ERROR_ILLEGAL_ADDRESS:
  case CUDA_ERROR_ILLEGAL_INSTRUCTION:
  case CUDA_ERROR_MISALIGNED_ADDRESS:
  case CUDA_ERROR_INVALID_ADDRESS_SPACE:
  case CUDA_ERROR_INVALID_PC:
  case CUDA_ERROR_HARDWARE_STACK_ERROR:
  case CUDA_ERROR_ASSERT:
  case CUDA_ERROR_LAUNCH_FAILED:
  case CUDA_ERROR_LAUNCH_TIMEOUT:
  case CUDA_ERROR_ECC_UNCORRECTABLE:
  case CUDA_ERROR_CONTEXT_IS_DESTROYED:
  case CUDA_ERROR_DEINITIALIZED:
    return DAVIT_ERROR_DEVICE_LOST;
  default:
    return DAVIT_ERROR_FAILED;
  }
}

const char *remedy_for(CUresult code) {
  switch (code) {
  case CUDA_ERROR_NO_DEVICE:
    return "; check nvidia-smi and CUDA_VISIBLE_DEVICES";
  case CUDA_ERROR_STUB_LIBRARY:
    return "; take the toolkit's stubs folder off LD_LIBRARY_PATH";
  case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
    return "; restart the machine if the driver was upgraded";
  case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
    return "; install a newer NVIDIA driver";
  case CUDA_ERROR_ILLEGAL_ADDRESS:
    return "; check that everything the region uses is mapped, and raise LIBOMPTARGET_STACK_SIZE "
           "if it recurses";
  case CUDA_ERROR_HARDWARE_STACK_ERROR:
    return "; raise LIBOMPTARGET_STACK_SIZE if the region recurses";
  case CUDA_ERROR_CONTEXT_IS_DESTROYED:
    return "; call omp_pause_resource before cudaDeviceReset";
  default:
    return "";
  }
}

} // namespace

constinit Api api;

Status Api::bind(const DriverLibrary &library) {
  DAVIT_CUDA_API(DAVIT_BIND_REQUIRED, DAVIT_BIND_OPTIONAL)
  return {};
}

Status error_of(const char *call, CUresult code) {
  const char *text = nullptr;
  api.cuGetErrorString(code, &text);
  return driver_failure(kind_of(code), call, code,
                        std::string(text ? text : "the CUDA driver reported an error") +
                            remedy_for(code));
}

} // namespace davit::cuda
