#include "plugins/amdgpu/api.h"

#include "common/support/settings.h"
#include "common/support/text.h"

#include <cstdlib>
#include <dlfcn.h>
#include <unistd.h>

namespace davit::amdgpu {
namespace {

constexpr const char *kLibrary = "libhsa-runtime64.so.1";

std::string library_in(std::string_view folder) {
  const std::string path = std::string(folder) + "/" + kLibrary;
  return access(path.c_str(), R_OK) == 0 ? path : "";
}

/// ROCm's own comes before the system's, which is often too old for the GPU.
std::string choose_library() {
  if (dlopen(kLibrary, RTLD_NOW | RTLD_NOLOAD))
    return kLibrary;
  const char *search_path = secure_getenv("LD_LIBRARY_PATH");
  for (const std::string_view folder : split(search_path ? search_path : "", ':'))
    if (!library_in(folder).empty())
      return kLibrary;
  for (const std::string &root : {settings::kRocmPath.text(), std::string("/opt/rocm")})
    for (const char *folder : {"/lib", "/lib64"})
      if (std::string path = root.empty() ? "" : library_in(root + folder); !path.empty())
        return path;
  return kLibrary;
}

} // namespace

constinit Api api;

Status Api::load() {
  const std::string name = choose_library();
  const DriverLibrary library = DAVIT_UNWRAP(DriverLibrary::open(
      {name.c_str()},
      "for AMD GPUs, install ROCm or Debian's libhsa-runtime64-1, or set ROCM_PATH"));
  trace("amdgpu: using %s", name.c_str());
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
