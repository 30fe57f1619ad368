#include "test/drivers/level_zero_sim/module.h"

#include "common/formats/spirv.h"
#include "test/drivers/level_zero_sim/executor.h"
#include "test/drivers/level_zero_sim/timeline.h"

struct _ze_module_build_log_handle_t : ze_sim::Object {
  static constexpr const char *kKind = "build log";
  _ze_module_build_log_handle_t(const Object &context, std::string text)
      : Object(kKind, &context), text(std::move(text)) {}

  std::string text;
};

namespace ze_sim {
namespace {

Reply build(const ze_module_desc_t &description) {
  const std::string input(reinterpret_cast<const char *>(description.pInputModule),
                          description.inputSize);
  if (description.format == ZE_MODULE_FORMAT_NATIVE)
    return ask_executor(Request::LoadBinary, input);
  const uint32_t flags =
      DAVIT_DEVICE_FP16 | DAVIT_DEVICE_INT64_ATOMICS | (has_fp64() ? DAVIT_DEVICE_FP64 : 0);
  const davit::Status status = davit::check_spirv({DAVIT_CODE_SPIRV, input.data(), input.size()},
                                                  flags, davit::spirv_version(1, 2));
  return status.ok() ? ask_executor(Request::BuildSpirv, input) : Reply{false, status.text()};
}

ze_result_t create_module(ze_context_handle_t context, ze_device_handle_t device,
                          const ze_module_desc_t *description, ze_module_handle_t *module,
                          ze_module_build_log_handle_t *log) {
  require_type(description, ZE_STRUCTURE_TYPE_MODULE_DESC);
  const Reply reply = build(*description);
  const Lock lock = lock_driver();
  if (log)
    *log = new _ze_module_build_log_handle_t(live(context), reply.ok ? "" : reply.body);
  if (device_is_lost())
    return ZE_RESULT_ERROR_DEVICE_LOST;
  if (!reply.ok)
    return description->format == ZE_MODULE_FORMAT_NATIVE ? ZE_RESULT_ERROR_INVALID_NATIVE_BINARY
                                                          : ZE_RESULT_ERROR_MODULE_BUILD_FAILURE;
  *module = new _ze_module_handle_t(live(context), &live(device), reply.as<uint64_t>());
  return ZE_RESULT_SUCCESS;
}

std::string program_of(ze_module_handle_t module) {
  const Lock lock = lock_driver();
  return packed(live(module).program);
}

ze_result_t destroy_module(ze_module_handle_t module) {
  ask_executor(Request::ReleaseProgram, program_of(module));
  const Lock lock = lock_driver();
  delete module;
  return ZE_RESULT_SUCCESS;
}

ze_result_t answer_bytes(std::string_view bytes, size_t *size, void *to) {
  require(!to || *size >= bytes.size(), "a buffer of %zu bytes is too small", *size);
  *size = bytes.size();
  if (to)
    bytes.copy(static_cast<char *>(to), bytes.size());
  return ZE_RESULT_SUCCESS;
}

ze_result_t get_binary(ze_module_handle_t module, size_t *size, uint8_t *binary) {
  const Reply reply = ask_executor(Request::GetBinary, program_of(module));
  return reply.ok ? answer_bytes(reply.body, size, binary) : ZE_RESULT_ERROR_UNKNOWN;
}

/// OpenCL cannot tell a variable's address.
ze_result_t get_variable(ze_module_handle_t, const char *, size_t *, void **) {
  return ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
}

ze_result_t get_log(ze_module_build_log_handle_t log, size_t *size, char *text) {
  const Lock lock = lock_driver();
  return answer_bytes(live(log).text + '\0', size, text);
}

ze_result_t destroy_log(ze_module_build_log_handle_t log) {
  const Lock lock = lock_driver();
  delete &live(log);
  return ZE_RESULT_SUCCESS;
}

ze_result_t create_kernel(ze_module_handle_t module, const ze_kernel_desc_t *description,
                          ze_kernel_handle_t *kernel) {
  require_type(description, ZE_STRUCTURE_TYPE_KERNEL_DESC);
  const Reply reply =
      ask_executor(Request::CreateKernel, program_of(module) + description->pKernelName);
  if (!reply.ok)
    return device_is_lost() ? ZE_RESULT_ERROR_DEVICE_LOST : ZE_RESULT_ERROR_INVALID_KERNEL_NAME;
  const Lock lock = lock_driver();
  *kernel = new _ze_kernel_handle_t(live(module), reply.as<KernelFacts>());
  return ZE_RESULT_SUCCESS;
}

ze_result_t destroy_kernel(ze_kernel_handle_t kernel) {
  Lock lock = lock_driver();
  require_unused(live(kernel), "a kernel is destroyed");
  const uint64_t in_executor = kernel->facts.kernel;
  delete kernel;
  lock.unlock();
  ask_executor(Request::ReleaseKernel, packed(in_executor));
  return ZE_RESULT_SUCCESS;
}

ze_result_t get_properties(ze_kernel_handle_t kernel, ze_kernel_properties_t *properties) {
  const Lock lock = lock_driver();
  require_type(properties, ZE_STRUCTURE_TYPE_KERNEL_PROPERTIES);
  *properties = {.stype = properties->stype,
                 .pNext = properties->pNext,
                 .numKernelArgs = live(kernel).facts.parameter_count,
                 .maxSubgroupSize = 32,
                 .maxNumSubgroups = kMaxGroupSize / 32,
                 .localMemSize = static_cast<uint32_t>(kernel->facts.group_memory_bytes)};
  return ZE_RESULT_SUCCESS;
}

ze_result_t set_indirect_access(ze_kernel_handle_t kernel,
                                ze_kernel_indirect_access_flags_t flags) {
  const Lock lock = lock_driver();
  live(kernel).indirect_access |= flags; // Intel's driver never clears one.
  return ZE_RESULT_SUCCESS;
}

ze_result_t get_indirect_access(ze_kernel_handle_t kernel,
                                ze_kernel_indirect_access_flags_t *flags) {
  const Lock lock = lock_driver();
  *flags = live(kernel).indirect_access;
  return ZE_RESULT_SUCCESS;
}

ze_result_t set_group_size(ze_kernel_handle_t kernel, uint32_t x, uint32_t y, uint32_t z) {
  const Lock lock = lock_driver();
  if (const uint64_t total = uint64_t{x} * y * z; total == 0 || total > kMaxGroupSize)
    return ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION;
  live(kernel).group_size = {x, y, z};
  return ZE_RESULT_SUCCESS;
}

ze_result_t set_argument(ze_kernel_handle_t kernel, uint32_t index, size_t size,
                         const void *value) {
  const Lock lock = lock_driver();
  if (index >= live(kernel).arguments.size())
    return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX;
  if (size == 0)
    return ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_SIZE;
  kernel->arguments[index] = {size,
                              value ? std::string(static_cast<const char *>(value), size) : "",
                              std::this_thread::get_id()};
  return ZE_RESULT_SUCCESS;
}

} // namespace
} // namespace ze_sim

ZE_SIM_EXPORT ze_result_t zeGetModuleProcAddrTable(ze_api_version_t, ze_module_dditable_t *table) {
  table->pfnCreate = ze_sim::create_module;
  table->pfnDestroy = ze_sim::destroy_module;
  table->pfnGetGlobalPointer = ze_sim::get_variable;
  table->pfnGetNativeBinary = ze_sim::get_binary;
  return ZE_RESULT_SUCCESS;
}

ZE_SIM_EXPORT ze_result_t zeGetModuleBuildLogProcAddrTable(ze_api_version_t,
                                                           ze_module_build_log_dditable_t *table) {
  table->pfnGetString = ze_sim::get_log;
  table->pfnDestroy = ze_sim::destroy_log;
  return ZE_RESULT_SUCCESS;
}

ZE_SIM_EXPORT ze_result_t zeGetKernelProcAddrTable(ze_api_version_t, ze_kernel_dditable_t *table) {
  table->pfnCreate = ze_sim::create_kernel;
  table->pfnDestroy = ze_sim::destroy_kernel;
  table->pfnGetProperties = ze_sim::get_properties;
  table->pfnSetIndirectAccess = ze_sim::set_indirect_access;
  table->pfnGetIndirectAccess = ze_sim::get_indirect_access;
  table->pfnSetGroupSize = ze_sim::set_group_size;
  table->pfnSetArgumentValue = ze_sim::set_argument;
  return ZE_RESULT_SUCCESS;
}
