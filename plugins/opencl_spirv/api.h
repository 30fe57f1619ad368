// The OpenCL functions that this plugin calls, and their errors as Status.
#pragma once

#include "common/plugin_sdk/driver.h"
#include "common/plugin_sdk/sized.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <CL/cl_ext.h>

#include <string>

// clang-format off
#define DAVIT_OPENCL_API(REQUIRED, OPTIONAL)                                                       \
  REQUIRED(clGetPlatformIDs) REQUIRED(clGetPlatformInfo) REQUIRED(clGetDeviceIDs)                  \
  REQUIRED(clGetDeviceInfo) REQUIRED(clGetExtensionFunctionAddressForPlatform)                     \
  REQUIRED(clCreateContext) REQUIRED(clReleaseContext)                                             \
  REQUIRED(clSVMAlloc) REQUIRED(clSVMFree) REQUIRED(clEnqueueSVMMemcpy)                            \
  REQUIRED(clEnqueueSVMMemFill) REQUIRED(clCreateBuffer) REQUIRED(clReleaseMemObject)              \
  REQUIRED(clEnqueueMapBuffer) REQUIRED(clEnqueueUnmapMemObject)                                   \
  REQUIRED(clCreateProgramWithSource)                                                              \
  REQUIRED(clCreateProgramWithBinary) OPTIONAL(clCreateProgramWithIL) REQUIRED(clBuildProgram)     \
  REQUIRED(clGetProgramInfo) REQUIRED(clGetProgramBuildInfo) REQUIRED(clReleaseProgram)            \
  REQUIRED(clCreateKernel) REQUIRED(clGetKernelWorkGroupInfo) REQUIRED(clSetKernelArg)             \
  REQUIRED(clSetKernelExecInfo) REQUIRED(clEnqueueNDRangeKernel) REQUIRED(clReleaseKernel)         \
  REQUIRED(clCreateCommandQueueWithProperties) REQUIRED(clFlush) REQUIRED(clFinish)                \
  REQUIRED(clReleaseCommandQueue) REQUIRED(clEnqueueMarkerWithWaitList)                            \
  REQUIRED(clEnqueueBarrierWithWaitList) REQUIRED(clGetEventInfo) REQUIRED(clWaitForEvents)        \
  REQUIRED(clGetEventProfilingInfo) REQUIRED(clRetainEvent) REQUIRED(clReleaseEvent)

// cl_intel_unified_shared_memory. The loader does not dispatch these: each platform has its own.
#define DAVIT_OPENCL_USM_API(REQUIRED)                                                             \
  REQUIRED(clDeviceMemAllocINTEL) REQUIRED(clHostMemAllocINTEL) REQUIRED(clSharedMemAllocINTEL)    \
  REQUIRED(clMemFreeINTEL) REQUIRED(clEnqueueMemcpyINTEL) REQUIRED(clEnqueueMemFillINTEL)
// clang-format on

namespace davit::opencl {

struct Api {
  Status bind(const DriverLibrary &library);
  DAVIT_OPENCL_API(DAVIT_DECLARE_SYMBOL, DAVIT_DECLARE_SYMBOL)
};
extern constinit Api api;

struct UsmApi {
  /// False if the platform lacks one of them.
  bool bind(cl_platform_id platform);
  DAVIT_OPENCL_USM_API(DAVIT_DECLARE_SYMBOL)
};

/// The address of an extension's function, or null.
void *extension_function(cl_platform_id platform, const char *name);

[[gnu::cold]] Status error_of(const char *call, cl_int code);

template <class Function, class... Arguments>
Status checked(const char *name, davit_call_kind kind, Function function, Arguments... arguments) {
  const cl_int code = call_driver(name, kind, function, arguments...);
  return code == CL_SUCCESS ? Status() : error_of(name, code);
}

/// For a function that returns an object and takes the address of its error code last.
template <class Handle, class Function, class... Arguments>
Status created(Handle &handle, const char *name, davit_call_kind kind, Function function,
               Arguments... arguments) {
  return checked(name, kind, [&] {
    cl_int code = CL_SUCCESS;
    handle = function(arguments..., &code);
    return code;
  });
}

/// For a clGet…Info function. Empty if the driver does not know the property.
template <class Function, class... Arguments>
std::string queried_text(const char *name, Function function, Arguments... arguments) {
  size_t size = 0;
  if (!checked(name, DAVIT_CALL_PROMPT, function, arguments..., size_t{0}, nullptr, &size).ok())
    return {};
  std::string text(size, 0);
  checked(name, DAVIT_CALL_PROMPT, function, arguments..., size, text.data(), nullptr).ignore();
  return text.substr(0, text.find('\0'));
}

} // namespace davit::opencl

// `kind` is PROMPT, BUILDS or WAITS.
#define CL_CALL_IN(table, kind, function, ...)                                                     \
  ::davit::opencl::checked(#function, DAVIT_CALL_##kind, (table).function, __VA_ARGS__)
#define CL_CALL(kind, function, ...) CL_CALL_IN(::davit::opencl::api, kind, function, __VA_ARGS__)
#define CL_CREATE_IN(table, handle, kind, function, ...)                                           \
  ::davit::opencl::created(handle, #function, DAVIT_CALL_##kind, (table).function, __VA_ARGS__)
#define CL_CREATE(handle, kind, function, ...)                                                     \
  CL_CREATE_IN(::davit::opencl::api, handle, kind, function, __VA_ARGS__)
#define CL_TEXT(function, ...)                                                                     \
  ::davit::opencl::queried_text(#function, ::davit::opencl::api.function, __VA_ARGS__)
