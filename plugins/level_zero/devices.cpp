#include "plugins/level_zero/devices.h"

#include "common/formats/spirv.h"
#include "common/plugin_sdk/sized.h"
#include "common/support/text.h"

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <memory>

davit_device::davit_device(const davit::level_zero::Gpu &gpu, ze_context_handle_t context)
    : gpu(gpu), context(context), flags(gpu.flags()),
      clock(gpu.properties.timerResolution, gpu.properties.kernelTimestampValidBits),
      plain_events(*this, davit::level_zero::EventKind::Plain),
      timed_events(*this, davit::level_zero::EventKind::Timed),
      ordering_events(*this, davit::level_zero::EventKind::Ordering) {}

namespace davit::level_zero {
namespace {

constexpr uint32_t kIntelVendorId = 0x8086;

struct Inventory {
  std::deque<Driver> drivers;
  std::vector<Gpu> gpus;
};

constinit Inventory *inventory = nullptr;

Result<std::vector<ze_driver_handle_t>> start_drivers() {
  // Drivers before specification 1.10 answer only zeInit, and later ones may drop it. A machine
  // with both kinds has an old driver only for a GPU that the new one no longer supports.
  if (api.zeInitDrivers) {
    GpuDriverRequest request;
    auto found = read_list<ze_driver_handle_t>([&](uint32_t *count, ze_driver_handle_t *items) {
      return ZE_CALL(zeInitDrivers, count, items, &request);
    });
    if (found.ok() && !found->empty())
      return found;
  }
  const ze_result_t result = ZE_RESULT_OF(PROMPT, zeInit, ZE_INIT_FLAG_GPU_ONLY);
  if (result == ZE_RESULT_ERROR_UNINITIALIZED)
    return driver_failure(DAVIT_ERROR_NO_DRIVER, "zeInit", result,
                          "no Level Zero driver found a GPU; for an Intel GPU, install Intel's "
                          "compute runtime and join the group that owns /dev/dri/renderD*");
  DAVIT_TRY(to_status("zeInit", result));
  return read_list<ze_driver_handle_t>([](uint32_t *count, ze_driver_handle_t *items) {
    return ZE_CALL(zeDriverGet, count, items);
  });
}

Status describe_driver(Driver &driver) {
  ze_driver_properties_t properties{ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES};
  DAVIT_TRY(ZE_CALL(zeDriverGetProperties, driver.handle, &properties));
  // The specification only promises a number that grows. This is how Intel packs it.
  const uint32_t version = properties.driverVersion;
  driver.version = formatted("%u.%u.%u", version >> 24, version >> 16 & 0xff, version & 0xffff);
  DAVIT_TRY(ZE_CALL(zeDriverGetApiVersion, driver.handle, &driver.api_version));

  const auto extensions =
      DAVIT_UNWRAP(read_list<ze_driver_extension_properties_t>([&](uint32_t *count, auto *items) {
        return ZE_CALL(zeDriverGetExtensionProperties, driver.handle, count, items);
      }));
  const auto has = [&](std::string_view name) {
    return std::ranges::any_of(extensions, [&](const auto &each) { return each.name == name; });
  };
  driver.relaxes_allocation_limit = has(ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME);
  driver.describes_real_atomics = has(ZE_FLOAT_ATOMICS_EXT_NAME);
  return {};
}

Status choose_engines(Gpu &gpu) {
  const auto groups = DAVIT_UNWRAP(read_list(
      [&](uint32_t *count, auto *items) {
        return ZE_CALL(zeDeviceGetCommandQueueGroupProperties, gpu.handle, count, items);
      },
      ze_command_queue_group_properties_t{ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES}));
  constexpr uint32_t kCopies = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
  constexpr uint32_t kBoth = kCopies | ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
  const auto first_that_does = [&](uint32_t work) -> std::optional<uint32_t> {
    for (uint32_t ordinal = 0; ordinal < groups.size(); ++ordinal)
      if ((groups[ordinal].flags & kBoth) == work && groups[ordinal].numQueues > 0)
        return ordinal;
    return std::nullopt;
  };

  const std::optional<uint32_t> compute = first_that_does(kBoth);
  if (!compute)
    return failure("it has no engine that both computes and copies");
  gpu.compute_engines = *compute;
  // An integrated GPU has no bus to cross, and its copy engine is slower than its compute units.
  if (!(gpu.properties.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED))
    gpu.copy_engines = first_that_does(kCopies);
  return {};
}

Status describe_gpu(Gpu &gpu) {
  DAVIT_TRY(ZE_CALL(zeDeviceGetProperties, gpu.handle, &gpu.properties));
  gpu.name = gpu.properties.name;
  if (gpu.properties.flags & ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE)
    gpu.name += formatted(", tile %u", gpu.properties.subdeviceId);
  DAVIT_TRY(ZE_CALL(zeDeviceGetComputeProperties, gpu.handle, &gpu.compute));
  gpu.modules.pNext = gpu.driver->describes_real_atomics ? &gpu.real_atomics : nullptr;
  DAVIT_TRY(ZE_CALL(zeDeviceGetModuleProperties, gpu.handle, &gpu.modules));
  gpu.modules.pNext = nullptr;
  DAVIT_TRY(ZE_CALL(zeDeviceGetMemoryAccessProperties, gpu.handle, &gpu.access));
  const auto memories = DAVIT_UNWRAP(read_list(
      [&](uint32_t *count, auto *items) {
        return ZE_CALL(zeDeviceGetMemoryProperties, gpu.handle, count, items);
      },
      ze_device_memory_properties_t{ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES}));
  // Device allocations come from the first.
  gpu.memory_bytes = memories.empty() ? 0 : memories.front().totalSize;
  if (gpu.modules.spirvVersionSupported == 0)
    return failure("its driver does not take SPIR-V; install Intel's graphics compiler");
  return choose_engines(gpu);
}

/// A GPU that cannot be described is listed with the reason, so that it does not hide the others.
Gpu make_gpu(Driver &driver, ze_device_handle_t handle) {
  Gpu gpu{.driver = &driver, .handle = handle};
  gpu.unusable = describe_gpu(gpu).text();
  return gpu;
}

Status add_gpus(Driver &driver, std::vector<Gpu> &gpus) {
  // Each tile has memory of its own, so it is a device unless the user asks the driver for whole
  // cards. Current drivers split cards themselves; older ones leave it to us.
  const char *hierarchy = std::getenv("ZE_FLAT_DEVICE_HIERARCHY");
  const bool whole_cards = hierarchy && lower_case(trimmed(hierarchy)) == "composite";

  const auto cards = DAVIT_UNWRAP(read_list<ze_device_handle_t>([&](uint32_t *count, auto *items) {
    return ZE_CALL(zeDeviceGet, driver.handle, count, items);
  }));
  for (ze_device_handle_t handle : cards) {
    const Gpu card = make_gpu(driver, handle);
    if (card.unusable.empty() && card.properties.type != ZE_DEVICE_TYPE_GPU)
      continue;
    auto tiles = read_list<ze_device_handle_t>([&](uint32_t *count, auto *items) {
      return ZE_CALL(zeDeviceGetSubDevices, handle, count, items);
    });
    if (whole_cards || !tiles.ok() || tiles->size() < 2) {
      gpus.push_back(card);
      continue;
    }
    const size_t first = gpus.size();
    for (ze_device_handle_t tile : *tiles)
      gpus.push_back(make_gpu(driver, tile));
    // OpenCL lists the whole card. Its first tile stands for it, so that it is not listed twice.
    gpus[first].properties.uuid = card.properties.uuid;
  }
  return {};
}

Result<const Gpu *> gpu_at(uint32_t index) {
  if (!inventory || index >= inventory->gpus.size())
    return failure(DAVIT_ERROR_NOT_FOUND, "Level Zero has no device %u", index);
  return &inventory->gpus[index];
}

uint32_t spirv_features(const Gpu &gpu) {
  const auto adds = [](ze_device_fp_atomic_ext_flags_t operations) {
    return (operations & ZE_DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_ADD) &&
           (operations & ZE_DEVICE_FP_ATOMIC_EXT_FLAG_LOCAL_ADD);
  };
  uint32_t flags = (adds(gpu.real_atomics.fp32Flags) ? DAVIT_DEVICE_FP32_ATOMIC_ADD : 0) |
                   (adds(gpu.real_atomics.fp64Flags) ? DAVIT_DEVICE_FP64_ATOMIC_ADD : 0);
  // Intel's older compilers crash on more kernels if their barriers are not merged.
  if (gpu.modules.spirvVersionSupported < ZE_MAKE_VERSION(1, 3))
    return flags;
  flags |= DAVIT_DEVICE_ANY_BARRIERS;
  // The specification does not say which threads form a sub-group.
  if (gpu.properties.vendorId != kIntelVendorId)
    return flags;
  const bool has_32 = std::ranges::count(gpu.compute.subGroupSizes, 32);
  return flags | DAVIT_DEVICE_SUB_GROUPS | (has_32 ? DAVIT_DEVICE_SUB_GROUPS_OF_32 : 0);
}

} // namespace

uint32_t Gpu::flags() const {
  uint32_t flags = spirv_features(*this);
  if (modules.flags & ZE_DEVICE_MODULE_FLAG_FP64)
    flags |= DAVIT_DEVICE_FP64;
  if (modules.flags & ZE_DEVICE_MODULE_FLAG_FP16)
    flags |= DAVIT_DEVICE_FP16;
  if (modules.flags & ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS)
    flags |= DAVIT_DEVICE_INT64_ATOMICS;
  if (access.sharedSystemAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_RW)
    flags |= DAVIT_DEVICE_READS_HOST_MEMORY;
  if (!(access.hostAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC))
    flags |= DAVIT_DEVICE_NO_HOST_ATOMICS;
  if (properties.flags & ZE_DEVICE_PROPERTY_FLAG_INTEGRATED)
    return flags;
  // The driver pins pageable memory anew for every copy to or from a discrete GPU.
  flags |= DAVIT_DEVICE_STAGE_COPIES;
  if (!(access.sharedSingleDeviceAllocCapabilities & ZE_MEMORY_ACCESS_CAP_FLAG_CONCURRENT))
    flags |= DAVIT_DEVICE_MIGRATES_WHOLE;
  return flags;
}

// No property tells of them. Intel's driver had them for a year before it first reported 1.5.
bool Gpu::has_in_order_lists() const {
  return properties.vendorId == kIntelVendorId && driver->api_version >= ZE_MAKE_VERSION(1, 5);
}

Status Gpu::accepts(const davit_code &code) const {
  const uint32_t version = modules.spirvVersionSupported;
  return check_spirv(code, flags(),
                     spirv_version(ZE_MAJOR_VERSION(version), ZE_MINOR_VERSION(version)));
}

Status init(uint32_t *device_count) {
  auto found = std::make_unique<Inventory>();
  for (ze_driver_handle_t handle : DAVIT_UNWRAP(start_drivers())) {
    Driver &driver = found->drivers.emplace_back();
    driver.handle = handle;
    DAVIT_TRY(describe_driver(driver));
    DAVIT_TRY(add_gpus(driver, found->gpus));
  }
  *device_count = static_cast<uint32_t>(found->gpus.size());
  inventory = found.release();
  return {};
}

// Level Zero has no call that undoes zeInit.
Status deinit() {
  delete std::exchange(inventory, nullptr);
  return {};
}

Status device_info(uint32_t index, davit_device_info *info) {
  const Gpu &gpu = *DAVIT_UNWRAP(gpu_at(index));
  const ze_device_properties_t &properties = gpu.properties;
  // The compiler picks each kernel's sub-group size; all sizes divide the widest.
  const uint32_t warp_size = std::max(1U, std::ranges::max(gpu.compute.subGroupSizes));
  const uint32_t group_size = std::min(gpu.compute.maxTotalGroupSize, gpu.compute.maxGroupSizeX);
  davit_device_info known{
      .name = gpu.name.c_str(),
      .vendor = properties.vendorId == kIntelVendorId ? "Intel" : "unknown",
      .driver_version = gpu.driver->version.c_str(),
      .arch = "spirv64",
      .unusable = gpu.unusable.empty() ? nullptr : gpu.unusable.c_str(),
      .flags = gpu.flags(),
      .formats = DAVIT_CODE_SPIRV,
      // A group runs on one sub-slice (an Xe core).
      .compute_units = properties.numSlices * properties.numSubslicesPerSlice,
      .threads_per_unit = properties.numEUsPerSubslice * properties.numThreadsPerEU * warp_size,
      .warp_size = warp_size,
      .max_group_size = group_size,
      // Intel's compiler computes global IDs in 32 bits.
      .max_groups = std::min(gpu.compute.maxGroupCountX, UINT32_MAX / std::max(1U, group_size)),
      .group_memory_bytes = gpu.compute.maxSharedLocalMemory,
      .memory_bytes = gpu.memory_bytes};
  std::ranges::copy(properties.uuid.id, known.uuid);
  fill_sized(info, known);
  return {};
}

Status device_accepts(uint32_t index, const davit_code *code) {
  return DAVIT_UNWRAP(gpu_at(index))->accepts(*code);
}

Status device_open(uint32_t index, davit_device **device) {
  const Gpu &gpu = *DAVIT_UNWRAP(gpu_at(index));
  if (!gpu.unusable.empty())
    return failure(DAVIT_ERROR_UNSUPPORTED, "%s: %s", gpu.name.c_str(), gpu.unusable.c_str());
  Driver &driver = *gpu.driver;
  const std::lock_guard lock(driver.mutex);
  if (driver.open_devices == 0) {
    const ze_context_desc_t description{ZE_STRUCTURE_TYPE_CONTEXT_DESC};
    DAVIT_TRY(ZE_CALL(zeContextCreate, driver.handle, &description, &driver.context));
  }
  ++driver.open_devices;
  *device = new davit_device(gpu, driver.context);
  return {};
}

Status device_close(davit_device *device) {
  Driver &driver = *device->gpu.driver;
  Status status = device->plain_events.destroy();
  status.also(device->timed_events.destroy());
  status.also(device->ordering_events.destroy());
  delete device;
  const std::lock_guard lock(driver.mutex);
  if (--driver.open_devices == 0)
    status.also(ZE_RELEASE(zeContextDestroy, driver.context));
  return status;
}

} // namespace davit::level_zero
