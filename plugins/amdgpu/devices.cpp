#include "plugins/amdgpu/devices.h"

#include "common/plugin_sdk/sized.h"
#include "plugins/amdgpu/device_nodes.h"

namespace davit::amdgpu {
namespace {

void list_absent(std::vector<Gpu> &gpus) {
  std::vector<std::string> offered;
  offered.reserve(gpus.size());
  for (const Gpu &gpu : gpus)
    offered.push_back(gpu.target.processor);
  for (const auto &[processor, reason] : find_absent_gpus(offered))
    gpus.push_back({.name = "AMD GPU",
                    .unusable = reason,
                    .target = {processor},
                    .info = {.formats = DAVIT_CODE_AMDGPU_ELF}});
}

Status survey(Driver &state) {
  const char *version = nullptr;
  DAVIT_TRY(ROCR_CALL(hsa_system_get_info, HSA_AMD_SYSTEM_INFO_BUILD_VERSION, &version));
  state.version = std::string("ROCr ") + version;
  std::erase(state.version, '"');
  DAVIT_TRY(
      ROCR_CALL(hsa_system_get_info, HSA_SYSTEM_INFO_TIMESTAMP_FREQUENCY, &state.ticks_per_second));
  state.gpus = DAVIT_UNWRAP(find_gpus());
  if (state.gpus.empty())
    DAVIT_TRY(check_device_permissions());
  else
    DAVIT_TRY(ROCR_CALL(hsa_amd_register_system_event_handler, on_system_event, nullptr));
  list_absent(state.gpus);
  return {};
}

} // namespace

Driver &driver() {
  static Driver &state = *new Driver;
  return state;
}

Status init(uint32_t *device_count) {
  *device_count = 0;
  Driver &state = driver();
  if (state.started)
    return failure(DAVIT_ERROR_DEVICE_LOST,
                   "ROCr cannot restart after a GPU fault; run the program again");
  if (const hsa_status_t status = call_driver("hsa_init", DAVIT_CALL_PROMPT, api.hsa_init)) {
    if (!has_kernel_driver()) {
      trace("amdgpu: no devices, as there is no /dev/kfd (hsa_init returned %#x)", status);
      return {};
    }
    DAVIT_TRY(check_device_permissions());
    return driver_failure(DAVIT_ERROR_FAILED, "hsa_init", status,
                          "ROCr does not start; check that rocminfo works and that ROCm is new "
                          "enough for the GPU");
  }
  state.started = true;
  Status status = survey(state);
  if (!status.ok())
    status.also(deinit());
  *device_count = state.gpus.size();
  return status;
}

Status deinit() {
  Driver &state = driver();
  if (!state.open_devices.empty())
    trace("amdgpu: a GPU was lost, so ROCr is left open");
  if (!state.started || !state.open_devices.empty())
    return {};
  state.started = false;
  state.gpus.clear();
  return ROCR_CALL(hsa_shut_down);
}

Status device_info(uint32_t index, davit_device_info *info) {
  const Gpu &gpu = driver().gpus[index];
  davit_device_info full = gpu.info;
  full.name = gpu.name.c_str();
  full.vendor = "AMD";
  full.driver_version = driver().version.c_str();
  full.arch = gpu.target.processor.c_str();
  full.unusable = gpu.unusable.empty() ? nullptr : gpu.unusable.c_str();
  fill_sized(info, full);
  return {};
}

Status device_open(uint32_t index, davit_device **device) {
  const Gpu &gpu = driver().gpus[index];
  if (!gpu.unusable.empty())
    return failure(DAVIT_ERROR_UNSUPPORTED, "%s", gpu.unusable.c_str());
  const std::scoped_lock lock(driver().mutex);
  for (const davit_device *earlier : driver().open_devices)
    if (&earlier->gpu == &gpu)
      DAVIT_TRY(earlier->loss.status());
  *device = driver().open_devices.emplace_back(new davit_device(gpu));
  return {};
}

Status device_close(davit_device *device) {
  {
    const std::scoped_lock lock(driver().mutex);
    if (device->loss.happened())
      return {};
    std::erase(driver().open_devices, device);
  }
  device->copies.await_handlers();
  Status status = device->queues.destroy();
  status.also(device->signals.destroy());
  status.also(device->arguments.destroy());
  status.also(device->staging.destroy());
  delete device;
  return status;
}

} // namespace davit::amdgpu
