#include "plugins/opencl_spirv/api.h"

namespace davit::opencl {
namespace {

struct KnownError {
  cl_int code;
  davit_error_kind kind;
  const char *message;
};

/// What NVIDIA's driver returns after a kernel has faulted. No header names it.
constexpr cl_int kNvidiaFault = -9999;

// clang-format off
constexpr KnownError kKnownErrors[] = {
    {CL_MEM_OBJECT_ALLOCATION_FAILURE, DAVIT_ERROR_OUT_OF_MEMORY, "the device is out of memory"},
    {CL_INVALID_BUFFER_SIZE, DAVIT_ERROR_OUT_OF_MEMORY, "the device cannot allocate so much"},
    {CL_OUT_OF_HOST_MEMORY, DAVIT_ERROR_OUT_OF_MEMORY, "the driver is out of host memory"},
    {CL_OUT_OF_RESOURCES, DAVIT_ERROR_FAILED,
     "the device is out of resources, or a kernel used memory that is not mapped"},
    {CL_DEVICE_NOT_AVAILABLE, DAVIT_ERROR_DEVICE_LOST, "the device is not available"},
    {CL_INVALID_COMMAND_QUEUE, DAVIT_ERROR_DEVICE_LOST,
     "the driver closed the queue, as it does after a kernel uses memory that is not mapped"},
    {kNvidiaFault, DAVIT_ERROR_DEVICE_LOST, "a kernel used memory that is not mapped, or trapped"},
    {CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, DAVIT_ERROR_FAILED, "queued work failed"},
    {CL_BUILD_PROGRAM_FAILURE, DAVIT_ERROR_FAILED, "the driver could not build the kernels"},
    {CL_COMPILER_NOT_AVAILABLE, DAVIT_ERROR_UNSUPPORTED, "the driver has no compiler"},
    {CL_INVALID_BINARY, DAVIT_ERROR_FAILED, "the driver does not accept this code"},
    {CL_INVALID_KERNEL_NAME, DAVIT_ERROR_NOT_FOUND, "the module has no such kernel"},
    {CL_INVALID_KERNEL_ARGS, DAVIT_ERROR_FAILED, "the kernel takes more arguments"},
    {CL_INVALID_ARG_INDEX, DAVIT_ERROR_FAILED, "the kernel takes fewer arguments"},
    {CL_INVALID_ARG_SIZE, DAVIT_ERROR_FAILED, "a kernel argument has the wrong size"},
    {CL_INVALID_WORK_GROUP_SIZE, DAVIT_ERROR_FAILED, "the kernel cannot run with this group size"},
    {CL_INVALID_WORK_ITEM_SIZE, DAVIT_ERROR_FAILED, "the device cannot run this group size"},
    {CL_INVALID_GLOBAL_WORK_SIZE, DAVIT_ERROR_FAILED, "the device cannot run so many groups"},
    {CL_MEM_COPY_OVERLAP, DAVIT_ERROR_FAILED, "the source and the destination overlap"},
    {CL_PROFILING_INFO_NOT_AVAILABLE, DAVIT_ERROR_UNSUPPORTED, "the event has no times"},
    {CL_INVALID_VALUE, DAVIT_ERROR_FAILED, "the driver refused an argument"},
};
// clang-format on

} // namespace

constinit Api api;

Status Api::bind(const DriverLibrary &library) {
  DAVIT_OPENCL_API(DAVIT_BIND_REQUIRED, DAVIT_BIND_OPTIONAL)
  return {};
}

void *extension_function(cl_platform_id platform, const char *name) {
  return call_driver("clGetExtensionFunctionAddressForPlatform", DAVIT_CALL_PROMPT,
                     api.clGetExtensionFunctionAddressForPlatform, platform, name);
}

bool UsmApi::bind(cl_platform_id platform) {
  bool complete = true;
#define DAVIT_BIND_EXTENSION(name)                                                                 \
  (name) = reinterpret_cast<decltype(name)>(extension_function(platform, #name));                  \
  complete = complete && (name);
  DAVIT_OPENCL_USM_API(DAVIT_BIND_EXTENSION)
#undef DAVIT_BIND_EXTENSION
  return complete;
}

Status error_of(const char *call, cl_int code) {
  for (const KnownError &known : kKnownErrors)
    if (known.code == code)
      return driver_failure(known.kind, call, code, known.message);
  return driver_failure(DAVIT_ERROR_FAILED, call, code, "the OpenCL driver reported an error");
}

} // namespace davit::opencl
