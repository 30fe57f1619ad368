#include "plugins/level_zero/module.h"

#include "common/plugin_sdk/kernel_cache.h"
#include "common/plugin_sdk/rounding.h"
#include "common/plugin_sdk/sized.h"
#include "common/support/text.h"
#include "plugins/level_zero/devices.h"

#include <algorithm>
#include <cstring>

namespace davit::level_zero {
namespace {

std::string build_flags(const SpirvModule &spirv) {
  // Any allocation may be over 4 GiB. The second flag keeps variables that no kernel names.
  std::string flags = "-ze-opt-greater-than-4GB-buffer-required -ze-take-global-address";
  if (needs_correct_rounding(spirv))
    flags += " -ze-fp32-correctly-rounded-divide-sqrt";
  return flags;
}

std::string read_log(ze_module_build_log_handle_t log) {
  size_t size = 0;
  if (!log || !ZE_CALL(zeModuleBuildLogGetString, log, &size, nullptr).ok() || size == 0)
    return {};
  std::string text(size, '\0');
  if (!ZE_CALL(zeModuleBuildLogGetString, log, &size, text.data()).ok())
    return {};
  text.resize(std::strlen(text.c_str()));
  return std::string(trimmed(text));
}

Result<ze_module_handle_t> create_module(const davit_device &device, ze_module_format_t format,
                                         std::string_view bytes, const std::string &flags) {
  const ze_module_desc_t description{.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                                     .format = format,
                                     .inputSize = bytes.size(),
                                     .pInputModule =
                                         reinterpret_cast<const uint8_t *>(bytes.data()),
                                     .pBuildFlags = flags.c_str()};
  ze_module_handle_t module = nullptr;
  ze_module_build_log_handle_t log = nullptr;
  const ze_result_t result = ZE_RESULT_OF(BUILDS, zeModuleCreate, device.context, device.gpu.handle,
                                          &description, &module, &log);
  const std::string text = read_log(log);
  Status status = to_status("zeModuleCreate", result);
  if (!status.ok() && !text.empty())
    status = driver_failure(status.is(DAVIT_ERROR_OUT_OF_MEMORY) ? DAVIT_ERROR_OUT_OF_MEMORY
                                                                 : DAVIT_ERROR_FAILED,
                            "zeModuleCreate", result, "the kernels did not build:\n" + text);
  else if (!text.empty())
    trace("build log: %s", text.c_str());
  status.also(ZE_RELEASE(zeModuleBuildLogDestroy, log));
  if (status.ok())
    return module;
  if (result == ZE_RESULT_SUCCESS)
    status.also(ZE_RELEASE(zeModuleDestroy, module));
  return status;
}

/// Empty if the driver gives none, which only costs a build in the next run.
std::string native_binary(ze_module_handle_t module) {
  size_t size = 0;
  if (!ZE_CALL(zeModuleGetNativeBinary, module, &size, nullptr).ok())
    return {};
  std::string binary(size, '\0');
  auto *bytes = reinterpret_cast<uint8_t *>(binary.data());
  return ZE_CALL(zeModuleGetNativeBinary, module, &size, bytes).ok() ? binary : std::string();
}

Status create_object(const davit_kernel &kernel, bool reaches_shared_memory, KernelObject &object) {
  const ze_kernel_desc_t description{.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC,
                                     .pKernelName = kernel.name};
  ze_kernel_handle_t handle = nullptr;
  DAVIT_TRY(ZE_CALL(zeKernelCreate, kernel.module->handle, &description, &handle));
  // Addresses arrive as integers, so the driver sees none of the memory that a kernel uses.
  ze_kernel_indirect_access_flags_t kinds =
      ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE | ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST;
  if (reaches_shared_memory)
    kinds |= ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED;
  Status status = ZE_CALL(zeKernelSetIndirectAccess, handle, kinds);
  if (status.ok())
    object.handle = handle;
  else
    status.also(ZE_RELEASE(zeKernelDestroy, handle));
  return status;
}

Status describe_kernel(const Gpu &gpu, davit_kernel &kernel) {
  ze_kernel_properties_t properties{ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES};
  DAVIT_TRY(ZE_CALL(zeKernelGetProperties, kernel.usual.handle, &properties));
  kernel.parameter_count = properties.numKernelArgs;
  kernel.group_memory_bytes = properties.localMemSize;
  kernel.private_bytes = uint64_t{properties.privateMemSize} + properties.spillMemSize;
  // A kernel that needs many registers gets narrow sub-groups, and so a smaller largest group.
  kernel.max_group_size = gpu.compute.maxTotalGroupSize;
  if (const uint32_t limit = properties.maxSubgroupSize * properties.maxNumSubgroups)
    kernel.max_group_size = std::min(kernel.max_group_size, limit);
  return {};
}

Status create_kernel(const davit_module &module, const std::string &name, davit_kernel &kernel) {
  kernel.module = &module;
  kernel.name = name.c_str();
  if (const auto use = module.address_uses.find(name); use != module.address_uses.end())
    kernel.address_use = use->second;
  const davit_device &device = *module.device;
  DAVIT_TRY(create_object(kernel, !(device.flags & DAVIT_DEVICE_MIGRATES_WHOLE), kernel.usual));
  Status status = describe_kernel(device.gpu, kernel);
  if (!status.ok())
    status.also(ZE_RELEASE(zeKernelDestroy, kernel.usual.handle));
  return status;
}

} // namespace

Status module_load(davit_device *device, const davit_code *code, davit_module **module) {
  const Gpu &gpu = device->gpu;
  DAVIT_TRY(gpu.accepts(*code));
  const std::string_view spirv(static_cast<const char *>(code->bytes), code->size);
  const SpirvModule parsed(*code);
  const std::string flags = build_flags(parsed);
  const std::string model = formatted("%x:%x", gpu.properties.vendorId, gpu.properties.deviceId);
  const ze_native_kernel_uuid_t &binary_format = gpu.modules.nativeKernelSupported;
  const CacheKey key(spirv,
                     {"level_zero",
                      gpu.properties.name,
                      model,
                      gpu.driver->version,
                      {reinterpret_cast<const char *>(binary_format.id), sizeof binary_format},
                      flags});

  ze_module_handle_t handle = nullptr;
  const auto load = [&](std::string_view binary) -> Status {
    handle = DAVIT_UNWRAP(create_module(*device, ZE_MODULE_FORMAT_NATIVE, binary, flags));
    return {};
  };
  const auto build = [&]() -> Result<std::string> {
    handle = DAVIT_UNWRAP(create_module(*device, ZE_MODULE_FORMAT_IL_SPIRV, spirv, flags));
    return native_binary(handle);
  };
  DAVIT_TRY(KernelCache().load_or_build(key, load, build));
  *module = new davit_module{device, handle, trace_addresses(parsed)};
  return {};
}

Status module_unload(davit_module *module) {
  Status status;
  for (const auto &[name, kernel] : module->kernels)
    for (const KernelObject *object : {&kernel.usual, &kernel.migrating})
      status.also(ZE_RELEASE(zeKernelDestroy, object->handle));
  status.also(ZE_RELEASE(zeModuleDestroy, module->handle));
  delete module;
  return status;
}

Status module_kernel(davit_module *module, const char *name, davit_kernel **kernel,
                     davit_kernel_info *info) {
  const std::lock_guard lock(module->mutex);
  const auto [entry, is_new] = module->kernels.try_emplace(name);
  davit_kernel &found = entry->second;
  if (is_new) {
    if (Status status = create_kernel(*module, entry->first, found); !status.ok()) {
      module->kernels.erase(entry);
      return std::move(status).within(name);
    }
  }
  *kernel = &found;
  fill_sized(info, {.max_group_size = found.max_group_size,
                    .group_memory_bytes = found.group_memory_bytes,
                    .private_bytes = found.private_bytes});
  return {};
}

Status module_variable(davit_module *module, const char *name, void **address, size_t *size) {
  ze_result_t result =
      ZE_RESULT_OF(PROMPT, zeModuleGetGlobalPointer, module->handle, name, size, address);
  // Older Intel drivers answer an unknown name with this code, not with the specified one.
  if (result == ZE_RESULT_ERROR_INVALID_ARGUMENT)
    result = ZE_RESULT_ERROR_INVALID_GLOBAL_NAME;
  return to_status("zeModuleGetGlobalPointer", result).within(name);
}

Result<ze_kernel_handle_t> prepare_launch(davit_kernel &kernel, const davit_launch &launch,
                                          bool migrates_shared_memory) {
  // The driver would quietly use the arguments of an earlier launch for any that are missing.
  if (launch.argument_count != kernel.parameter_count)
    return failure("the kernel takes %u arguments, not %u", kernel.parameter_count,
                   launch.argument_count);
  KernelObject &object = migrates_shared_memory ? kernel.migrating : kernel.usual;
  if (!object.handle)
    DAVIT_TRY(create_object(kernel, true, object));
  // Setting a size makes the driver generate a table of local IDs, so it is worth avoiding.
  if (const auto size = std::to_array(launch.group_size); size != object.group_size) {
    object.group_size = {};
    DAVIT_TRY(ZE_CALL(zeKernelSetGroupSize, object.handle, size[0], size[1], size[2]));
    object.group_size = size;
  }
  for (uint32_t index = 0; index < launch.argument_count; ++index) {
    const void *value = launch.arguments[index];
    // Group memory of no bytes would count as an argument that was not set.
    const size_t size = std::max<size_t>(launch.argument_sizes[index], value ? 0 : 1);
    DAVIT_TRY(ZE_CALL(zeKernelSetArgumentValue, object.handle, index, size, value));
  }
  return object.handle;
}

} // namespace davit::level_zero
