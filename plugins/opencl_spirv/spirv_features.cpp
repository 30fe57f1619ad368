#include "plugins/opencl_spirv/spirv_features.h"

#include "common/formats/spirv.h"

#include <algorithm>
#include <array>

namespace davit::opencl {
namespace {

// Of cl_ext_float_atomics and cl_khr_kernel_clock, which older headers lack.
constexpr cl_device_info kSingleAtomics = 0x4231;
constexpr cl_device_info kDoubleAtomics = 0x4232;
constexpr cl_bitfield kGlobalAndLocalAddition = 1 << 1 | 1 << 17;
constexpr cl_device_info kClockScopes = 0x1076;
constexpr cl_bitfield kDeviceClock = 1 << 0;

bool has_all(const Properties &properties, cl_device_info property, cl_bitfield bits) {
  return (properties.get<cl_bitfield>(property) & bits) == bits;
}

bool reports_fences(const Properties &properties) {
  constexpr cl_bitfield kAcrossTeams = CL_DEVICE_ATOMIC_SCOPE_DEVICE |
                                       CL_DEVICE_ATOMIC_ORDER_ACQ_REL |
                                       CL_DEVICE_ATOMIC_ORDER_SEQ_CST;
  return has_all(properties, CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES, kAcrossTeams) &&
         has_all(properties, CL_DEVICE_ATOMIC_FENCE_CAPABILITIES, kAcrossTeams);
}

uint32_t sub_groups(const Description &device, const Properties &properties) {
  if (device.spirv_version < spirv_version(1, 3) || !properties.has("cl_khr_subgroup_shuffle") ||
      !properties.has("cl_khr_subgroup_ballot"))
    return 0;
  const bool has_32 =
      properties.has("cl_intel_required_subgroup_size") &&
      std::ranges::count(properties.get<std::array<size_t, 16>>(CL_DEVICE_SUB_GROUP_SIZES_INTEL),
                         32);
  return DAVIT_DEVICE_SUB_GROUPS | (has_32 ? DAVIT_DEVICE_SUB_GROUPS_OF_32 : 0);
}

uint32_t real_additions(const Properties &properties) {
  const auto adds = [&](cl_device_info type) {
    return properties.has("cl_ext_float_atomics") &&
           has_all(properties, type, kGlobalAndLocalAddition);
  };
  return (adds(kSingleAtomics) ? DAVIT_DEVICE_FP32_ATOMIC_ADD : 0) |
         (adds(kDoubleAtomics) ? DAVIT_DEVICE_FP64_ATOMIC_ADD : 0);
}

} // namespace

void find_spirv_features(Description &device, const Properties &properties) {
  const std::string platform = CL_TEXT(clGetPlatformInfo, device.platform, CL_PLATFORM_NAME);
  const bool is_pocl = platform == "Portable Computing Language";
  const bool is_rusticl = platform == "rusticl";
  const bool is_cpu = device.info.flags & DAVIT_DEVICE_CPU;
  const bool is_opencl_2 = properties.text(CL_DEVICE_VERSION).starts_with("OpenCL 2.");
  uint32_t &flags = device.info.flags;
  // PoCL reports them for its CUDA back end too, where one aborts the program.
  if (!(is_opencl_2 || properties.get<cl_bool>(CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT)) ||
      (is_pocl && !is_cpu))
    flags |= DAVIT_DEVICE_NO_GENERIC_POINTERS;
  // Rusticl reports the least, but its compiler is that of Mesa's Vulkan drivers, and keeps them.
  if (!is_opencl_2 && !is_rusticl && !reports_fences(properties))
    flags |= DAVIT_DEVICE_NO_FENCES;
  // Intel's older GPU compilers crash on more kernels if their barriers are not merged.
  if (!(is_pocl && is_cpu) && device.spirv_version >= spirv_version(1, 3))
    flags |= DAVIT_DEVICE_ANY_BARRIERS;
  // OpenCL does not say which threads form a sub-group. Intel's CPU driver, whose vectoriser is
  // off, crashes or hangs on a shuffle that only some sub-groups make.
  if (is_rusticl || (platform.starts_with("Intel") && !is_cpu))
    flags |= sub_groups(device, properties);
  // PoCL's are the same loops as Davit's own.
  if (!is_pocl)
    flags |= real_additions(properties);
  if (properties.has("cl_khr_kernel_clock") && has_all(properties, kClockScopes, kDeviceClock))
    flags |= DAVIT_DEVICE_CLOCK;
  if (is_pocl && !is_cpu && (flags & DAVIT_DEVICE_NO_FENCES))
    device.repair = with_atomics_as_calls;
  if (is_rusticl && is_cpu)
    device.repair = with_guarded_loads;
}

} // namespace davit::opencl
