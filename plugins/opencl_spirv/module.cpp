#include "plugins/opencl_spirv/module.h"

#include "common/plugin_sdk/kernel_cache.h"
#include "common/plugin_sdk/rounding.h"
#include "common/support/files.h"
#include "common/support/text.h"
#include "plugins/opencl_spirv/intel_vectoriser.h"

#include <cstdlib>

namespace davit::opencl {
namespace {

const char *device_options(const davit_device &opened) {
  const Description &device = opened.description;
  if (opened.must_not_optimise)
    return "-cl-std=CL2.0 -cl-opt-disable";
  if (device.lifts_allocation_limit)
    return "-cl-intel-greater-than-4GB-buffer-required";
  // Without a version, Intel's CPU driver finds no atomics for generic pointers. PoCL refuses it.
  const bool is_intel =
      CL_TEXT(clGetPlatformInfo, device.platform, CL_PLATFORM_NAME).starts_with("Intel");
  return is_intel ? "-cl-std=CL2.0" : "";
}

/// The instruction sets of this machine's CPU, as the kernel lists them.
std::string processor_features() {
  const std::string first_processors = read_small_file("/proc/cpuinfo");
  for (const std::string_view line : split(first_processors, '\n'))
    if (line.starts_with("flags") || line.starts_with("Features"))
      return std::string(line);
  return {};
}

/// Releases the program if it does not build.
Status build(const davit_device &opened, const std::string &options, cl_program program) {
  const Description &device = opened.description;
  const char *const call = "clBuildProgram";
  const cl_int code = call_driver(call, DAVIT_CALL_BUILDS, api.clBuildProgram, program, 1,
                                  &device.id, options.c_str(), nullptr, nullptr);
  if (code == CL_SUCCESS)
    return {};
  const std::string log = CL_TEXT(clGetProgramBuildInfo, program, device.id, CL_PROGRAM_BUILD_LOG);
  CL_CALL(PROMPT, clReleaseProgram, program).ignore();
  if (trimmed(log).empty())
    return error_of(call, code);
  return driver_failure(
      DAVIT_ERROR_FAILED, call, code,
      formatted("%s could not build the kernels; try a newer driver. It said:\n%s",
                device.driver_version.c_str(), std::string(trimmed(log)).c_str()));
}

Status build_binary(const davit_device &device, std::string_view binary, const std::string &options,
                    cl_program &program) {
  const size_t size = binary.size();
  const auto *bytes = reinterpret_cast<const unsigned char *>(binary.data());
  DAVIT_TRY(CL_CREATE(program, BUILDS, clCreateProgramWithBinary, device.context, 1,
                      &device.description.id, &size, &bytes, nullptr));
  return build(device, options, program);
}

/// Empty if the driver will not say.
std::string binary_of(cl_program program) {
  size_t size = 0;
  CL_CALL(BUILDS, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, nullptr)
      .ignore();
  std::string binary(size, 0);
  char *bytes = binary.data();
  const Status read = CL_CALL(BUILDS, clGetProgramInfo, program, CL_PROGRAM_BINARIES, sizeof bytes,
                              static_cast<void *>(&bytes), nullptr);
  return read.ok() ? binary : "";
}

Status build_spirv(const davit_device &device, std::string_view spirv, const std::string &options,
                   cl_program &program) {
  const Description &description = device.description;
  const char *vectoriser = std::getenv(kIntelVectoriser);
  // A CPU's name can be as vague as "AMD EPYC", and nodes that share a home folder may differ.
  const CacheKey key(spirv, {"opencl_spirv", description.name, description.driver_version,
                             CL_TEXT(clGetDeviceInfo, description.id, CL_DEVICE_VERSION),
                             CL_TEXT(clGetPlatformInfo, description.platform, CL_PLATFORM_VERSION),
                             description.info.flags & DAVIT_DEVICE_CPU ? processor_features() : "",
                             options, vectoriser ? vectoriser : ""});
  const KernelCache cache;
  return cache.load_or_build(
      key, [&](std::string_view binary) { return build_binary(device, binary, options, program); },
      [&]() -> Result<std::string> {
        DAVIT_TRY(created(program, "clCreateProgramWithIL", DAVIT_CALL_BUILDS,
                          description.create_program_with_il, device.context, spirv.data(),
                          spirv.size()));
        DAVIT_TRY(build(device, options, program));
        // PoCL compiles every kernel a second time to answer this.
        return cache.folder().empty() ? std::string() : binary_of(program);
      });
}

template <class T>
Status kernel_property(const davit_module &module, cl_kernel kernel,
                       cl_kernel_work_group_info property, T &value) {
  return CL_CALL(PROMPT, clGetKernelWorkGroupInfo, kernel, module.device.description.id, property,
                 sizeof value, &value, nullptr);
}

Status describe_kernel(const davit_module &module, davit_kernel &kernel) {
  size_t max_group_size = 0;
  cl_ulong group_memory = 0;
  DAVIT_TRY(kernel_property(module, kernel.handle, CL_KERNEL_WORK_GROUP_SIZE, max_group_size));
  DAVIT_TRY(kernel_property(module, kernel.handle, CL_KERNEL_LOCAL_MEM_SIZE, group_memory));
  kernel.info.max_group_size =
      std::min<size_t>(max_group_size, module.device.description.info.max_group_size);
  kernel.info.group_memory_bytes = group_memory;
  kernel_property(module, kernel.handle, CL_KERNEL_PRIVATE_MEM_SIZE, kernel.info.private_bytes)
      .ignore();
  return {};
}

} // namespace

Status module_load(davit_device *device, const davit_code *code, davit_module **module) {
  DAVIT_TRY(accepts(device->description, *code));
  const std::string_view bytes(static_cast<const char *>(code->bytes), code->size);
  cl_program program = nullptr;
  std::string options = device_options(*device);
  std::map<std::string, AddressUse> address_uses;
  if (code->format == DAVIT_CODE_PTX) {
    // This driver's "binary" is the PTX again, so there is nothing to save.
    trace("passing PTX to NVIDIA's OpenCL driver, which has a cache of its own");
    DAVIT_TRY(build_binary(*device, bytes, options, program));
  } else {
    const SpirvModule spirv(*code);
    if (device->description.can_round_correctly && needs_correct_rounding(spirv))
      options += " -cl-fp32-correctly-rounded-divide-sqrt";
    const SpirvRepair repair = device->description.repair;
    DAVIT_TRY(build_spirv(*device, repair ? repair(*code) : bytes, options, program));
    if (device->description.info.flags &
        (DAVIT_DEVICE_NO_HOST_ATOMICS | DAVIT_DEVICE_MIGRATES_WHOLE))
      address_uses = trace_addresses(spirv);
  }
  *module = new davit_module{*device, program, std::move(address_uses)};
  return {};
}

Status module_unload(davit_module *module) {
  Status status;
  for (const auto &[name, kernel] : module->kernels)
    status.also(CL_CALL(PROMPT, clReleaseKernel, kernel.handle));
  status.also(CL_CALL(WAITS, clReleaseProgram, module->program));
  delete module;
  return status;
}

Status module_kernel(davit_module *module, const char *name, davit_kernel **kernel,
                     davit_kernel_info *info) {
  const std::scoped_lock lock(module->mutex);
  const auto [entry, is_new] = module->kernels.try_emplace(name);
  davit_kernel &found = entry->second;
  if (is_new) {
    if (const auto use = module->address_uses.find(name); use != module->address_uses.end())
      found.address_use = use->second;
    Status status = CL_CREATE(found.handle, BUILDS, clCreateKernel, module->program, name);
    if (status.ok() && !(status = describe_kernel(*module, found)).ok())
      CL_CALL(PROMPT, clReleaseKernel, found.handle).ignore();
    if (!status.ok()) {
      module->kernels.erase(entry);
      return std::move(status).within(name);
    }
  }
  *kernel = &found;
  fill_sized(info, found.info);
  return {};
}

} // namespace davit::opencl
