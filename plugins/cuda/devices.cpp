#include "plugins/cuda/devices.h"

#include "common/formats/nvidia_code.h"
#include "common/support/files.h"
#include "common/support/text.h"

#include <array>
#include <cstring>
#include <vector>

namespace davit::cuda {
namespace {

std::vector<Description> &descriptions() {
  static auto &all = *new std::vector<Description>;
  return all;
}

/// "580.95 (CUDA 13.0)". The API has only the second number, which many releases share.
Result<std::string> driver_version() {
  int version = 0;
  DAVIT_TRY(CU_CALL(PROMPT, cuDriverGetVersion, &version));
  const std::string release(trimmed(read_small_file("/sys/module/nvidia/version")));
  const std::string cuda = formatted("CUDA %d.%d", version / 1000, version % 1000 / 10);
  return release.empty() ? cuda : release + " (" + cuda + ")";
}

Status describe(int ordinal, Description &device) {
  std::array<char, 256> name{};
  CUuuid uuid{};
  size_t memory_bytes = 0;
  DAVIT_TRY(CU_CALL(PROMPT, cuDeviceGet, &device.id, ordinal));
  DAVIT_TRY(CU_CALL(PROMPT, cuDeviceGetName, name.data(), name.size() - 1, device.id));
  device.name = name.data();
  DAVIT_TRY(CU_CALL(PROMPT, cuDeviceGetUuid, &uuid, device.id));
  DAVIT_TRY(CU_CALL(PROMPT, cuDeviceTotalMem, &memory_bytes, device.id));

  Status status;
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    status.also(CU_CALL(PROMPT, cuDeviceGetAttribute, &value, which, device.id));
    return static_cast<uint32_t>(value);
  };
  device.sm = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
              attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  device.arch = formatted("sm_%u", device.sm);
  device.info = {
      .flags = DAVIT_DEVICE_FP64 | DAVIT_DEVICE_FP16 | DAVIT_DEVICE_INT64_ATOMICS,
      .formats = DAVIT_CODE_PTX | DAVIT_CODE_CUBIN,
      .compute_units = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
      .threads_per_unit = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
      .warp_size = attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
      .max_group_size = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .max_groups = attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X),
      .group_memory_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .memory_bytes = memory_bytes,
  };
  std::memcpy(device.info.uuid, uuid.bytes, sizeof device.info.uuid);
  if (attribute(CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS))
    device.info.flags |= DAVIT_DEVICE_READS_HOST_MEMORY;
  if (attribute(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM))
    device.info.flags |= DAVIT_DEVICE_READS_PINNED_MEMORY;
  if (!attribute(CU_DEVICE_ATTRIBUTE_INTEGRATED))
    device.info.flags |= DAVIT_DEVICE_STAGE_COPIES;
  if (attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) == CU_COMPUTEMODE_PROHIBITED)
    device.unusable = "its compute mode is Prohibited; an administrator can change that with "
                      "nvidia-smi -c DEFAULT";
  return status;
}

Result<const Description *> description_at(uint32_t index) {
  if (index >= descriptions().size())
    return failure(DAVIT_ERROR_NOT_FOUND, "there is no CUDA device %u", index);
  return &descriptions()[index];
}

} // namespace

Status load(const davit_host *host) {
  attach_to_host(host);
  return api.bind(DAVIT_UNWRAP(
      DriverLibrary::open({"libcuda.so.1"}, "install NVIDIA's driver to use an NVIDIA GPU")));
}

Status init(uint32_t *device_count) {
  int count = 0;
  // Without persistence mode this wakes every GPU, which takes seconds for each.
  DAVIT_TRY(CU_CALL(BUILDS, cuInit, 0));
  DAVIT_TRY(CU_CALL(PROMPT, cuDeviceGetCount, &count));
  descriptions().assign(count,
                        {.name = "NVIDIA GPU", .driver_version = DAVIT_UNWRAP(driver_version())});
  for (int ordinal = 0; ordinal < count; ++ordinal)
    if (const Status status = describe(ordinal, descriptions()[ordinal]); !status.ok())
      descriptions()[ordinal].unusable = status.text() + "; check nvidia-smi";
  *device_count = count;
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
  full.vendor = "NVIDIA";
  full.driver_version = device.driver_version.c_str();
  full.arch = device.arch.c_str();
  full.unusable = device.unusable.empty() ? nullptr : device.unusable.c_str();
  fill_sized(info, full);
  return {};
}

Status device_accepts(uint32_t index, const davit_code *code) {
  return nvidia_accepts(*code, DAVIT_UNWRAP(description_at(index))->sm);
}

Status device_open(uint32_t index, davit_device **device) {
  const Description &description = *DAVIT_UNWRAP(description_at(index));
  if (!description.unusable.empty())
    return failure(DAVIT_ERROR_UNSUPPORTED, "%s", description.unusable.c_str());
  CUcontext context = nullptr;
  DAVIT_TRY(CU_CALL(PROMPT, cuDevicePrimaryCtxRetain, &context, description.id));
  *device = new davit_device{description, context};
  return {};
}

Status device_close(davit_device *device) {
  Status status = device->events.close();
  status.also(device->clock.close());
  {
    const CurrentContext current(*device);
    status.also(device->download_kernel.close());
    status.also(device->block_kernel.close());
  }
  status.also(CU_CALL(PROMPT, cuDevicePrimaryCtxRelease, device->description.id));
  delete device;
  return status;
}

} // namespace davit::cuda
