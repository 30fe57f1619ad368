#include "plugins/amdgpu/api.h"

#include "common/support/text.h"

namespace davit::amdgpu {

constinit Api api;

Status Api::load() {
  const DriverLibrary library = DAVIT_UNWRAP(
      DriverLibrary::open({"libhsa-runtime64.so.1", "/opt/rocm/lib/libhsa-runtime64.so.1"},
                          "for AMD GPUs, install ROCm or Debian's libhsa-runtime64-1"));
  DAVIT_HSA_API(DAVIT_BIND_REQUIRED)
  return {};
}

std::string describe(hsa_status_t status) {
  const char *text = nullptr;
  if (api.hsa_status_string(status, &text) != HSA_STATUS_SUCCESS)
    return formatted("HSA status %#x", status);
  return text;
}

Status describe_failure(const char *call, hsa_status_t status) {
  const bool exhausted =
      status == HSA_STATUS_ERROR_OUT_OF_RESOURCES || status == HSA_STATUS_ERROR_INVALID_ALLOCATION;
  return driver_failure(exhausted ? DAVIT_ERROR_OUT_OF_MEMORY : DAVIT_ERROR_FAILED, call, status,
                        describe(status));
}

} // namespace davit::amdgpu
