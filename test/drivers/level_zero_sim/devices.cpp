// The driver, its one card, and contexts. These variables change the card:
//   ZE_SIM_TILES=N            it has N tiles
//   ZE_SIM_NO_FP64=1          it lacks double precision, like an Arc A770
//   ZE_SIM_NO_HOST_ATOMICS=1  an atomic operation on host memory faults, as on a Max
//   ZE_SIM_OLD_DRIVER=1       the driver reports version 1.3, and has no in-order lists
//   ZE_SIM_FAULT_ABORTS=1     a fault ends the program, as on a Max, in place of losing the device
//   ZE_SIM_COSTS=1            it prints its Costs when the last context is destroyed
#include "plugins/level_zero/newer_api.h"
#include "test/drivers/level_zero_sim/executor.h"
#include "test/drivers/level_zero_sim/leak_report.h"
#include "test/drivers/level_zero_sim/memory.h"
#include "test/drivers/level_zero_sim/objects.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

struct _ze_driver_handle_t : ze_sim::Object {
  static constexpr const char *kKind = "driver";
  _ze_driver_handle_t() : Object(kKind, nullptr) {}

  _ze_device_handle_t card{nullptr};
  size_t contexts = 0;
};

namespace ze_sim {
namespace {

constinit ze_driver_handle_t the_driver = nullptr;

std::string variable(const char *name, const char *fallback) {
  const char *value = std::getenv(name);
  return value ? value : fallback;
}

ze_result_t init(ze_init_flags_t flags) {
  const Lock lock = lock_driver();
  if (flags != 0 && !(flags & ZE_INIT_FLAG_GPU_ONLY))
    return ZE_RESULT_ERROR_UNINITIALIZED;
  if (the_driver)
    return ZE_RESULT_SUCCESS;
  watch_for_forks();
  watch_leak_report();
  the_driver = new _ze_driver_handle_t;
  const unsigned long tiles = std::strtoul(variable("ZE_SIM_TILES", "0").c_str(), nullptr, 10);
  for (uint32_t tile = 0; tile < tiles; ++tile)
    the_driver->card.tiles.push_back(new _ze_device_handle_t(&the_driver->card, tile));
  return ZE_RESULT_SUCCESS;
}

ze_result_t get_drivers(uint32_t *count, ze_driver_handle_t *drivers) {
  const Lock lock = lock_driver();
  require(the_driver, "zeDriverGet was called before zeInit");
  return answer_list(1, count, drivers, [](uint32_t, auto &driver) { driver = the_driver; });
}

ze_result_t init_drivers(uint32_t *count, ze_driver_handle_t *drivers,
                         davit::level_zero::GpuDriverRequest * /*checked by the layer*/) {
  init(0);
  return get_drivers(count, drivers);
}

ze_result_t get_api_version(ze_driver_handle_t /*driver*/, ze_api_version_t *version) {
  *version = static_cast<ze_api_version_t>(ZE_MAKE_VERSION(1, (has_in_order_lists() ? 6 : 3)));
  return ZE_RESULT_SUCCESS;
}

ze_result_t get_driver_properties(ze_driver_handle_t /*driver*/,
                                  ze_driver_properties_t *properties) {
  require_type(properties, ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES);
  properties->uuid = {};
  properties->driverVersion = 1 << 24;
  return ZE_RESULT_SUCCESS;
}

ze_result_t get_extensions(ze_driver_handle_t /*driver*/, uint32_t *count,
                           ze_driver_extension_properties_t *extensions) {
  static constexpr ze_driver_extension_properties_t kAll[] = {
      {ZE_RELAXED_ALLOCATION_LIMITS_EXP_NAME, ZE_MAKE_VERSION(1, 0)},
      {ZE_FLOAT_ATOMICS_EXT_NAME, ZE_MAKE_VERSION(1, 0)}};
  return answer_list(std::size(kAll), count, extensions,
                     [](uint32_t index, auto &extension) { extension = kAll[index]; });
}

ze_result_t get_devices(ze_driver_handle_t driver, uint32_t *count, ze_device_handle_t *devices) {
  const Lock lock = lock_driver();
  return answer_list(1, count, devices,
                     [&](uint32_t, auto &device) { device = &live(driver).card; });
}

ze_result_t get_tiles(ze_device_handle_t device, uint32_t *count, ze_device_handle_t *tiles) {
  const Lock lock = lock_driver();
  return answer_list(live(device).tiles.size(), count, tiles,
                     [&](uint32_t index, auto &tile) { tile = device->tiles[index]; });
}

ze_result_t get_properties(ze_device_handle_t device, ze_device_properties_t *properties) {
  const Lock lock = lock_driver();
  const bool is_tile = live(device).parent() != nullptr;
  const bool in_hertz = properties->stype == ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2;
  if (!in_hertz)
    require_type(properties, ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES);
  *properties = {.stype = properties->stype,
                 .pNext = properties->pNext,
                 .type = ZE_DEVICE_TYPE_GPU,
                 .vendorId = 0x8086,
                 .flags = is_tile ? uint32_t{ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE} : 0,
                 .subdeviceId = device->tile,
                 .maxMemAllocSize = kMaxAllocationBytes,
                 .numThreadsPerEU = 2,
                 .physicalEUSimdWidth = 8,
                 .numEUsPerSubslice = 4,
                 .numSubslicesPerSlice = 2,
                 .numSlices = 1,
                 .timerResolution = in_hertz ? kTicksPerSecond : 1'000'000'000 / kTicksPerSecond,
                 .timestampValidBits = 36,
                 .kernelTimestampValidBits = 32,
                 .uuid = {{0xda, static_cast<uint8_t>(is_tile ? device->tile + 1 : 0)}},
                 .name = "Level Zero test driver (no GPU)"};
  return ZE_RESULT_SUCCESS;
}

ze_result_t get_compute(ze_device_handle_t /*device*/, ze_device_compute_properties_t *properties) {
  require_type(properties, ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES);
  *properties = {.stype = properties->stype,
                 .pNext = properties->pNext,
                 .maxTotalGroupSize = kMaxGroupSize,
                 .maxGroupSizeX = kMaxGroupSize,
                 .maxGroupSizeY = kMaxGroupSize,
                 .maxGroupSizeZ = kMaxGroupSize,
                 .maxGroupCountX = UINT32_MAX,
                 .maxGroupCountY = UINT32_MAX,
                 .maxGroupCountZ = UINT32_MAX,
                 .maxSharedLocalMemory = kGroupMemoryBytes,
                 .numSubGroupSizes = 3,
                 .subGroupSizes = {8, 16, 32}};
  return ZE_RESULT_SUCCESS;
}

ze_result_t get_modules(ze_device_handle_t /*device*/, ze_device_module_properties_t *properties) {
  require_type(properties, ZE_STRUCTURE_TYPE_DEVICE_MODULE_PROPERTIES);
  *properties = {.stype = properties->stype,
                 .pNext = properties->pNext,
                 .spirvVersionSupported = ZE_MAKE_VERSION(1, 2),
                 .flags = ZE_DEVICE_MODULE_FLAG_FP16 | ZE_DEVICE_MODULE_FLAG_INT64_ATOMICS,
                 .maxArgumentsSize = 1024};
  if (has_fp64())
    properties->flags |= ZE_DEVICE_MODULE_FLAG_FP64;
  if (auto *atomics = static_cast<ze_float_atomic_ext_properties_t *>(properties->pNext)) {
    require_type(atomics, ZE_STRUCTURE_TYPE_FLOAT_ATOMIC_EXT_PROPERTIES);
    atomics->fp32Flags =
        ZE_DEVICE_FP_ATOMIC_EXT_FLAG_GLOBAL_ADD | ZE_DEVICE_FP_ATOMIC_EXT_FLAG_LOCAL_ADD;
    atomics->fp64Flags = has_fp64() ? atomics->fp32Flags : 0;
  }
  return ZE_RESULT_SUCCESS;
}

ze_result_t get_memories(ze_device_handle_t /*device*/, uint32_t *count,
                         ze_device_memory_properties_t *memories) {
  return answer_list(1, count, memories, [](uint32_t, auto &memory) {
    require_type(&memory, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_PROPERTIES);
    memory = {.stype = memory.stype, .pNext = memory.pNext, .totalSize = kMemoryBytes};
  });
}

ze_result_t get_access(ze_device_handle_t /*device*/,
                       ze_device_memory_access_properties_t *properties) {
  require_type(properties, ZE_STRUCTURE_TYPE_DEVICE_MEMORY_ACCESS_PROPERTIES);
  constexpr uint32_t kAtomic = ZE_MEMORY_ACCESS_CAP_FLAG_RW | ZE_MEMORY_ACCESS_CAP_FLAG_ATOMIC;
  *properties = {.stype = properties->stype,
                 .pNext = properties->pNext,
                 .hostAllocCapabilities = is_switched_on("ZE_SIM_NO_HOST_ATOMICS")
                                              ? uint32_t{ZE_MEMORY_ACCESS_CAP_FLAG_RW}
                                              : kAtomic,
                 .deviceAllocCapabilities = kAtomic,
                 .sharedSingleDeviceAllocCapabilities = kAtomic};
  return ZE_RESULT_SUCCESS;
}

ze_result_t get_engines(ze_device_handle_t /*device*/, uint32_t *count,
                        ze_command_queue_group_properties_t *groups) {
  return answer_list(2, count, groups, [](uint32_t ordinal, auto &group) {
    require_type(&group, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES);
    group.flags = ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COPY;
    if (ordinal == kComputeEngines)
      group.flags |= ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE;
    group.maxMemoryFillPatternSize = 1;
    group.numQueues = 1;
  });
}

ze_result_t can_access_peer(ze_device_handle_t device, ze_device_handle_t peer, ze_bool_t *can) {
  const Lock lock = lock_driver();
  *can = live(device).root() == live(peer).root();
  return ZE_RESULT_SUCCESS;
}

ze_result_t create_context(ze_driver_handle_t driver, const ze_context_desc_t *description,
                           ze_context_handle_t *context) {
  const Lock lock = lock_driver();
  require_type(description, ZE_STRUCTURE_TYPE_CONTEXT_DESC);
  ++live(driver).contexts;
  *context = new _ze_context_handle_t;
  return ZE_RESULT_SUCCESS;
}

ze_result_t destroy_context(ze_context_handle_t context) {
  const Lock lock = lock_driver();
  delete &live(context);
  if (--the_driver->contexts > 0)
    return ZE_RESULT_SUCCESS;
  recover_device();
  if (is_switched_on("ZE_SIM_COSTS"))
    std::fprintf(stderr, "costs: %zu events, %zu flushes, %zu migrations\n", costs().events,
                 costs().host_flushes, costs().migrations);
  return ZE_RESULT_SUCCESS;
}

} // namespace

bool is_switched_on(const char *name) { return variable(name, "0") == "1"; }

bool has_fp64() {
  return !is_switched_on("ZE_SIM_NO_FP64") || is_switched_on("NEO_FP64_EMULATION");
}

bool has_in_order_lists() { return !is_switched_on("ZE_SIM_OLD_DRIVER"); }

Costs &costs() {
  static constinit Costs instance;
  return instance;
}

} // namespace ze_sim

// The loader's tables may be longer than those of our headers, so only members are assigned.
ZE_SIM_EXPORT ze_result_t zeGetGlobalProcAddrTable(ze_api_version_t version,
                                                   ze_global_dditable_t *table) {
  table->pfnInit = ze_sim::init;
  if (version >= ZE_MAKE_VERSION(1, 10))
    reinterpret_cast<davit::level_zero::InitDrivers *>(table)[1] = ze_sim::init_drivers;
  return ZE_RESULT_SUCCESS;
}

ZE_SIM_EXPORT ze_result_t zeGetDriverProcAddrTable(ze_api_version_t, ze_driver_dditable_t *table) {
  table->pfnGet = ze_sim::get_drivers;
  table->pfnGetApiVersion = ze_sim::get_api_version;
  table->pfnGetProperties = ze_sim::get_driver_properties;
  table->pfnGetExtensionProperties = ze_sim::get_extensions;
  return ZE_RESULT_SUCCESS;
}

ZE_SIM_EXPORT ze_result_t zeGetDeviceProcAddrTable(ze_api_version_t, ze_device_dditable_t *table) {
  table->pfnGet = ze_sim::get_devices;
  table->pfnGetSubDevices = ze_sim::get_tiles;
  table->pfnGetProperties = ze_sim::get_properties;
  table->pfnGetComputeProperties = ze_sim::get_compute;
  table->pfnGetModuleProperties = ze_sim::get_modules;
  table->pfnGetMemoryProperties = ze_sim::get_memories;
  table->pfnGetMemoryAccessProperties = ze_sim::get_access;
  table->pfnGetCommandQueueGroupProperties = ze_sim::get_engines;
  table->pfnCanAccessPeer = ze_sim::can_access_peer;
  return ZE_RESULT_SUCCESS;
}

ZE_SIM_EXPORT ze_result_t zeGetContextProcAddrTable(ze_api_version_t,
                                                    ze_context_dditable_t *table) {
  table->pfnCreate = ze_sim::create_context;
  table->pfnDestroy = ze_sim::destroy_context;
  table->pfnMakeMemoryResident = ze_sim::make_resident;
  return ZE_RESULT_SUCCESS;
}
