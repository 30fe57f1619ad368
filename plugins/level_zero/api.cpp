#include "plugins/level_zero/api.h"

#include "common/support/text.h"

namespace davit::level_zero {
namespace {

struct KnownResult {
  ze_result_t result;
  davit_error_kind kind;
  const char *message;
};

constexpr KnownResult kKnownResults[] = {
    {ZE_RESULT_ERROR_DEVICE_LOST, DAVIT_ERROR_DEVICE_LOST,
     "the device was lost: a kernel outlasted the system's hang check, or used a bad address, "
     "which -fsanitize=offload can find"},
    {ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY, DAVIT_ERROR_OUT_OF_MEMORY, "the host is out of memory"},
    {ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY, DAVIT_ERROR_OUT_OF_MEMORY,
     "the device is out of memory"},
    {ZE_RESULT_ERROR_UNSUPPORTED_SIZE, DAVIT_ERROR_OUT_OF_MEMORY,
     "the size is beyond the device's limit"},
    {ZE_RESULT_ERROR_MODULE_BUILD_FAILURE, DAVIT_ERROR_FAILED, "the kernels did not build"},
    {ZE_RESULT_ERROR_MODULE_LINK_FAILURE, DAVIT_ERROR_FAILED, "the kernels did not link"},
    {ZE_RESULT_ERROR_INVALID_MODULE_UNLINKED, DAVIT_ERROR_FAILED,
     "the module uses a function that the driver does not provide"},
    {ZE_RESULT_ERROR_INVALID_NATIVE_BINARY, DAVIT_ERROR_FAILED,
     "the binary is not for this device"},
    {ZE_RESULT_ERROR_INVALID_KERNEL_NAME, DAVIT_ERROR_NOT_FOUND, "the module has no such kernel"},
    {ZE_RESULT_ERROR_INVALID_GLOBAL_NAME, DAVIT_ERROR_NOT_FOUND, "the module has no such variable"},
    {ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION, DAVIT_ERROR_FAILED,
     "the kernel cannot run with this group size"},
    {ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE, DAVIT_ERROR_FAILED,
     "an argument's size is not the one that the kernel declares"},
    {ZE_RESULT_ERROR_INSUFFICIENT_PERMISSIONS, DAVIT_ERROR_FAILED,
     "access to the device was denied; join the group that owns /dev/dri/renderD*"},
    {ZE_RESULT_ERROR_DEPENDENCY_UNAVAILABLE, DAVIT_ERROR_FAILED,
     "a part of the driver is missing; install Intel's graphics compiler"},
    {ZE_RESULT_ERROR_UNINITIALIZED, DAVIT_ERROR_FAILED,
     "the driver has not started, or has already shut down"},
    {ZE_RESULT_ERROR_UNSUPPORTED_FEATURE, DAVIT_ERROR_UNSUPPORTED, "the driver lacks this feature"},
    {ZE_RESULT_ERROR_INVALID_ARGUMENT, DAVIT_ERROR_FAILED, "the driver refused an argument"}};

} // namespace

constinit Api api;

Status Api::load() {
  const DriverLibrary library = DAVIT_UNWRAP(
      DriverLibrary::open({"libze_loader.so.1"}, "for an Intel GPU, install the Level Zero loader "
                                                 "and Intel's compute runtime"));
  DAVIT_LEVEL_ZERO_API(DAVIT_BIND_REQUIRED)
  DAVIT_BIND_OPTIONAL(zeInitDrivers)
  DAVIT_BIND_OPTIONAL(zelCheckIsLoaderInTearDown)
  return {};
}

Status describe_failure(const char *call, ze_result_t result) {
  for (const KnownResult &known : kKnownResults)
    if (known.result == result)
      return driver_failure(known.kind, call, result, known.message);
  return driver_failure(DAVIT_ERROR_FAILED, call, result,
                        formatted("the driver reported error %#x", static_cast<unsigned>(result)));
}

} // namespace davit::level_zero
