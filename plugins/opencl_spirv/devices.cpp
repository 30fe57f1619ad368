#include "plugins/opencl_spirv/devices.h"

#include "common/formats/nvidia_code.h"
#include "common/formats/spirv.h"
#include "common/support/text.h"
#include "plugins/opencl_spirv/intel_vectoriser.h"
#include "plugins/opencl_spirv/pocl_cache.h"
#include "plugins/opencl_spirv/spirv_features.h"
#include "plugins/opencl_spirv/vendors.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

namespace davit::opencl {
namespace {

constexpr const char *kInstallDriver =
    "install your GPU's OpenCL driver or, for the CPU, PoCL 7 or Intel's CPU runtime";

std::vector<Description> &descriptions() {
  static auto &all = *new std::vector<Description>;
  return all;
}

void find_code_formats(Description &device, const Properties &properties) {
  device.arch = "spirv64";
  const std::string languages = properties.text(CL_DEVICE_IL_VERSION);
  constexpr std::string_view kPrefix = "SPIR-V_1.";
  for (const std::string_view language : split(languages, ' ')) {
    if (!language.starts_with(kPrefix))
      continue;
    const uint64_t minor = parse_number(language.substr(kPrefix.size())).value_or(0);
    device.spirv_version = std::max<uint32_t>(device.spirv_version, spirv_version(1, minor));
  }
  // Before OpenCL 2.1 the core function has no slot in the driver's table.
  device.create_program_with_il =
      properties.has("cl_khr_il_program")
          ? reinterpret_cast<decltype(device.create_program_with_il)>(
                extension_function(device.platform, "clCreateProgramWithILKHR"))
          : nullptr;
  if (!device.create_program_with_il)
    device.create_program_with_il = api.clCreateProgramWithIL;
  // Intel's GPU compiler obeys the option even for those GPUs that do not advertise it.
  device.can_round_correctly = (properties.get<cl_device_fp_config>(CL_DEVICE_SINGLE_FP_CONFIG) &
                                CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) ||
                               (properties.has("cl_intel_device_attribute_query") &&
                                !(device.info.flags & DAVIT_DEVICE_CPU));

  if (properties.has("cl_nv_device_attribute_query") &&
      CL_TEXT(clGetPlatformInfo, device.platform, CL_PLATFORM_NAME) == "NVIDIA CUDA") {
    device.sm = 10 * properties.get<cl_uint>(CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                properties.get<cl_uint>(CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV);
    device.arch = formatted("sm_%u", device.sm);
    device.info.formats = DAVIT_CODE_PTX;
  } else if (device.spirv_version != 0 && device.create_program_with_il) {
    device.info.formats = DAVIT_CODE_SPIRV;
  }
}

void find_memory(Description &device, const Properties &properties) {
  device.svm = properties.get<cl_device_svm_capabilities>(CL_DEVICE_SVM_CAPABILITIES);
  const auto can_access = [&](cl_device_info usm_kind) -> bool {
    return properties.get<cl_bitfield>(usm_kind) & CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL;
  };
  device.has_usm = properties.has("cl_intel_unified_shared_memory") &&
                   can_access(CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL) &&
                   device.usm.bind(device.platform);
  device.shares_memory = device.has_usm
                             ? can_access(CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL) &&
                                   can_access(CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL)
                             : device.sm != 0 || (device.svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER);
  device.largest_allocation = properties.get<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  device.info.memory_bytes = properties.get<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE);
  device.info.group_memory_bytes = properties.get<cl_ulong>(CL_DEVICE_LOCAL_MEM_SIZE);
  if (device.svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM)
    device.info.flags |= DAVIT_DEVICE_READS_HOST_MEMORY;
  // PoCL's CUDA back end aborts the program on a longer one.
  if (properties.has("cl_nv_device_attribute_query") && !device.sm)
    device.longest_fill_pattern = 4;
  if (!device.shares_memory || (device.info.flags & DAVIT_DEVICE_CPU))
    return;
  const auto lacks = [&](cl_device_info usm_kind, cl_bitfield capability) {
    return device.has_usm && !(properties.get<cl_bitfield>(usm_kind) & capability);
  };
  if (lacks(CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL, CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL))
    device.info.flags |= DAVIT_DEVICE_NO_HOST_ATOMICS;
  if (properties.get<cl_bool>(CL_DEVICE_HOST_UNIFIED_MEMORY))
    return;
  device.info.flags |= DAVIT_DEVICE_STAGE_COPIES;
  if (lacks(CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL,
            CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL))
    device.info.flags |= DAVIT_DEVICE_MIGRATES_WHOLE;
}

void find_geometry(Description &device, const Properties &properties) {
  davit_device_info &info = device.info;
  info.compute_units = properties.get<cl_uint>(CL_DEVICE_MAX_COMPUTE_UNITS);
  info.max_group_size =
      std::min(properties.get<size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE),
               properties.get<std::array<size_t, 8>>(CL_DEVICE_MAX_WORK_ITEM_SIZES)[0]);
  // OpenCL states no limit, but drivers keep group numbers in 32 bits, and some global ones too.
  info.max_groups = device.sm ? INT32_MAX : UINT32_MAX / std::max(info.max_group_size, 1U);
  if (info.flags & DAVIT_DEVICE_CPU) {
    info.warp_size = 1;
    info.threads_per_unit = 1;
  } else if (properties.has("cl_nv_device_attribute_query")) {
    info.warp_size = properties.get<cl_uint>(CL_DEVICE_WARP_SIZE_NV);
    info.threads_per_unit = 2048;
  } else if (properties.has("cl_intel_device_attribute_query")) {
    // Here a compute unit is one vector engine, whose threads are usually compiled 16 wide.
    info.warp_size = 16;
    info.threads_per_unit = 16 * properties.get<cl_uint>(CL_DEVICE_NUM_THREADS_PER_EU_INTEL);
    device.lifts_allocation_limit = device.has_usm;
  } else {
    info.warp_size = properties.get<size_t>(CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE);
    info.threads_per_unit = info.max_group_size;
  }
  info.warp_size = std::max(info.warp_size, 1U);
  info.threads_per_unit = std::max(info.threads_per_unit, info.warp_size);
}

/// The first thing that Davit's kernels need and the device lacks, or null.
const char *missing_feature(const Description &device, const Properties &properties) {
  if (device.info.formats == 0)
    return "does not take SPIR-V";
  if (properties.get<cl_uint>(CL_DEVICE_ADDRESS_BITS) != 64)
    return "does not have 64-bit addresses";
  if (!device.has_usm && !(device.svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER))
    return "has neither unified shared memory nor shared virtual memory";
  if (!properties.get<cl_bool>(CL_DEVICE_AVAILABLE))
    return "reports the device as unavailable";
  return nullptr;
}

Description describe(cl_platform_id platform, cl_device_id id) {
  const Properties properties(id);
  Description device{.platform = platform,
                     .id = id,
                     .name = properties.text(CL_DEVICE_NAME),
                     .vendor = properties.text(CL_DEVICE_VENDOR),
                     .driver_version = CL_TEXT(clGetPlatformInfo, platform, CL_PLATFORM_NAME) +
                                       " " + properties.text(CL_DRIVER_VERSION)};
  const bool has_atomics = properties.has("cl_khr_int64_base_atomics") &&
                           properties.has("cl_khr_int64_extended_atomics");
  const bool is_cpu = properties.get<cl_device_type>(CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU;
  device.info.flags = (is_cpu ? DAVIT_DEVICE_CPU : 0) |
                      (properties.has("cl_khr_fp64") ? DAVIT_DEVICE_FP64 : 0) |
                      (properties.has("cl_khr_fp16") ? DAVIT_DEVICE_FP16 : 0) |
                      (has_atomics ? DAVIT_DEVICE_INT64_ATOMICS : 0);
  if (properties.has("cl_khr_device_uuid"))
    std::ranges::copy(properties.get<std::array<uint8_t, CL_UUID_SIZE_KHR>>(CL_DEVICE_UUID_KHR),
                      device.info.uuid);
  find_code_formats(device, properties);
  find_memory(device, properties);
  find_geometry(device, properties);
  if (device.info.formats & DAVIT_CODE_SPIRV)
    find_spirv_features(device, properties);
  if (const char *missing = missing_feature(device, properties))
    device.unusable =
        formatted("its OpenCL driver, %s, %s; %s", device.driver_version.c_str(), missing,
                  is_cpu ? "install PoCL 7 or newer, or Intel's CPU runtime"
                         : "install a newer driver, or build with the GPU's own "
                           "--offload-arch");
  return device;
}

Status add_devices_of(cl_platform_id platform) {
  cl_uint count = 0;
  const cl_int code = call_driver("clGetDeviceIDs", DAVIT_CALL_PROMPT, api.clGetDeviceIDs, platform,
                                  CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
  if (code == CL_DEVICE_NOT_FOUND || (code == CL_SUCCESS && count == 0))
    return {};
  if (code != CL_SUCCESS)
    return error_of("clGetDeviceIDs", code);
  std::vector<cl_device_id> ids(count);
  DAVIT_TRY(
      CL_CALL(PROMPT, clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, count, ids.data(), nullptr));
  for (cl_device_id id : ids)
    descriptions().push_back(describe(platform, id));
  return {};
}

Result<std::vector<cl_platform_id>> platforms() {
  cl_uint count = 0;
  const cl_int code =
      call_driver("clGetPlatformIDs", DAVIT_CALL_PROMPT, api.clGetPlatformIDs, 0, nullptr, &count);
  if (code != CL_SUCCESS && code != CL_PLATFORM_NOT_FOUND_KHR)
    return error_of("clGetPlatformIDs", code);
  std::vector<cl_platform_id> ids(count);
  if (count != 0)
    DAVIT_TRY(CL_CALL(PROMPT, clGetPlatformIDs, count, ids.data(), nullptr));
  return ids;
}

Result<const Description *> description_at(uint32_t index) {
  if (index >= descriptions().size())
    return failure(DAVIT_ERROR_NOT_FOUND, "there is no OpenCL device %u", index);
  return &descriptions()[index];
}

} // namespace

Status load(const davit_host *host) {
  attach_to_host(host);
  const DriverLibrary loader = DAVIT_UNWRAP(
      DriverLibrary::open({"libOpenCL.so.1", "libOpenCL.so"},
                          "install an OpenCL loader (package ocl-icd-libopencl1) and a driver"));
  turn_off_intel_vectoriser();
  return api.bind(loader);
}

Status init(uint32_t *device_count) {
  descriptions().clear();
  if (is_registered("pocl"))
    find_pocl_a_cache();
  const std::vector<cl_platform_id> all_platforms = DAVIT_UNWRAP(platforms());
  std::vector<BrokenDriver> broken = broken_drivers();
  for (cl_platform_id platform : all_platforms) {
    if (const Status added = add_devices_of(platform); !added.ok())
      broken.push_back({CL_TEXT(clGetPlatformInfo, platform, CL_PLATFORM_NAME),
                        "an OpenCL driver cannot list its devices: " + added.text()});
  }
  if (descriptions().empty() && broken.empty() && is_registered("pocl"))
    return failure(DAVIT_ERROR_NO_DRIVER,
                   "no OpenCL driver has a device, although PoCL is registered; it needs a "
                   "POCL_CACHE_DIR that can be written, and POCL_DEBUG=err makes it say more");
  if (descriptions().empty())
    return broken.empty()
               ? failure(DAVIT_ERROR_NO_DRIVER, "no OpenCL driver has a device; %s", kInstallDriver)
               : failure("%s", broken.front().reason.c_str());
  // One broken driver must not hide the others' devices, nor go unexplained.
  for (const BrokenDriver &driver : broken)
    descriptions().push_back(
        {.name = driver.library, .arch = "spirv64", .unusable = driver.reason});
  *device_count = descriptions().size();
  return {};
}

Status deinit() {
  descriptions() = std::vector<Description>();
  return {};
}

Status device_info(uint32_t index, davit_device_info *info) {
  const Description &device = *DAVIT_UNWRAP(description_at(index));
  davit_device_info full = device.info;
  full.name = device.name.c_str();
  full.vendor = device.vendor.c_str();
  full.driver_version = device.driver_version.c_str();
  full.arch = device.arch.c_str();
  full.unusable = device.unusable.empty() ? nullptr : device.unusable.c_str();
  fill_sized(info, full);
  return {};
}

Status accepts(const Description &device, const davit_code &code) {
  if (!device.unusable.empty())
    return failure(DAVIT_ERROR_UNSUPPORTED, "%s", device.unusable.c_str());
  if (!(device.info.formats & code.format))
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "through OpenCL this device takes only %s; build with --offload-arch=%s",
                   device.sm ? "PTX" : "SPIR-V", device.arch.c_str());
  return device.sm ? nvidia_accepts(code, device.sm)
                   : check_spirv(code, device.info.flags, device.spirv_version);
}

Status device_accepts(uint32_t index, const davit_code *code) {
  return accepts(*DAVIT_UNWRAP(description_at(index)), *code);
}

Status device_open(uint32_t index, davit_device **device) {
  const Description &description = *DAVIT_UNWRAP(description_at(index));
  if (!description.unusable.empty())
    return failure(DAVIT_ERROR_UNSUPPORTED, "%s", description.unusable.c_str());
  const std::array<cl_context_properties, 3> properties = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(description.platform), 0};
  cl_context context = nullptr;
  DAVIT_TRY(CL_CREATE(context, PROMPT, clCreateContext, properties.data(), 1, &description.id,
                      nullptr, nullptr));
  auto *opened = new davit_device{description, context};
  if (Status status = opened->memory.open(); !status.ok()) {
    device_close(opened).ignore();
    return status;
  }
  opened->must_not_optimise =
      (description.info.flags & DAVIT_DEVICE_CPU) &&
      intel_vectoriser_is_stuck_on(description.platform, description.id, context);
  *device = opened;
  trace("%s uses %s", description.name.c_str(),
        description.has_usm ? "unified shared memory" : "shared virtual memory");
  return {};
}

Status device_close(davit_device *device) {
  Status status = device->memory.close();
  status.also(CL_CALL(PROMPT, clReleaseContext, device->context));
  delete device;
  return status;
}

} // namespace davit::opencl
