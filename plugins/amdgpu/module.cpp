#include "plugins/amdgpu/module.h"

#include "common/plugin_sdk/sized.h"
#include "common/support/settings.h"
#include "plugins/amdgpu/devices.h"

#include <algorithm>
#include <elf.h>

namespace davit::amdgpu {
namespace {

/// A gfx9 wave has at most 8191 KiB of scratch, for 64 lanes.
constexpr uint64_t kMaxPrivateBytes = 131056;

Result<CodeObject> read_for(const Gpu &gpu, const davit_code &code) {
  if (code.format != DAVIT_CODE_AMDGPU_ELF)
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "the code is not for an AMD GPU; build with --offload-arch=%s",
                   gpu.target.processor.c_str());
  CodeObject object =
      DAVIT_UNWRAP(read_code_object({static_cast<const char *>(code.bytes), code.size}));
  DAVIT_TRY(check_compatible(object.target, gpu.target));
  return object;
}

Result<hsa_executable_symbol_t> find_symbol(const davit_module &module, const char *name,
                                            hsa_symbol_kind_t wanted) {
  hsa_executable_symbol_t symbol{};
  hsa_symbol_kind_t kind{};
  if (ROCR_CALL(hsa_executable_get_symbol_by_name, module.executable, name,
                &module.device.gpu.agent, &symbol)
          .ok()) {
    DAVIT_TRY(
        ROCR_CALL(hsa_executable_symbol_get_info, symbol, HSA_EXECUTABLE_SYMBOL_INFO_TYPE, &kind));
    if (kind == wanted)
      return symbol;
  }
  return failure(DAVIT_ERROR_NOT_FOUND, "the code object has no symbol %s", name);
}

Status add_kernel(davit_module &module, const KernelMetadata &metadata) {
  davit_kernel &kernel = module.kernels[metadata.name];
  kernel.metadata = metadata;
  // ROCr 5.2 never reports a dynamic stack, so the metadata decides.
  const uint64_t stack = metadata.dynamic_stack ? settings::kStackSize.number() : 0;
  kernel.private_bytes = std::max<uint64_t>(
      metadata.private_bytes,
      std::min(metadata.private_bytes + std::min(stack, kMaxPrivateBytes), kMaxPrivateBytes));
  const auto symbol =
      DAVIT_UNWRAP(find_symbol(module, metadata.symbol.c_str(), HSA_SYMBOL_KIND_KERNEL));
  return ROCR_CALL(hsa_executable_symbol_get_info, symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT,
                   &kernel.object);
}

Status load(davit_module &module, const CodeObject &object) {
  const Gpu &gpu = module.device.gpu;
  // Version 6 adds only the generic targets. Labelled as 5, the rest loads on any ROCr.
  if (object.version == 6 && !object.target.is_generic())
    --module.bytes[EI_ABIVERSION];
  DAVIT_TRY(ROCR_CALL(hsa_code_object_reader_create_from_memory, module.bytes.data(),
                      module.bytes.size(), &module.reader));
  DAVIT_TRY(ROCR_CALL(hsa_executable_create_alt, gpu.profile, HSA_DEFAULT_FLOAT_ROUNDING_MODE_NEAR,
                      nullptr, &module.executable));
  DAVIT_TRY(ROCR_CALL(hsa_executable_load_agent_code_object, module.executable, gpu.agent,
                      module.reader, nullptr, nullptr)
                .within(object.target.is_generic()
                            ? "loading code for a generic target, which needs a recent ROCm"
                            : "loading the code object"));
  // Freezing copies the code to the GPU, on an engine that may be waiting for a kernel.
  DAVIT_TRY(ROCR_CALL_THAT(WAITS, hsa_executable_freeze, module.executable, nullptr));
  for (const KernelMetadata &kernel : object.kernels)
    DAVIT_TRY(add_kernel(module, kernel));
  return {};
}

} // namespace

Status device_accepts(uint32_t index, const davit_code *code) {
  return read_for(driver().gpus[index], *code).status();
}

Status module_load(davit_device *device, const davit_code *code, davit_module **module) {
  DAVIT_TRY(device->loss.status());
  const CodeObject object = DAVIT_UNWRAP(read_for(device->gpu, *code));
  auto *loading = new davit_module{*device, {static_cast<const char *>(code->bytes), code->size}};
  Status status = load(*loading, object);
  if (status.ok())
    *module = loading;
  else
    status.also(module_unload(loading));
  return status;
}

Status module_unload(davit_module *module) {
  if (module->device.loss.happened())
    return {};
  Status status;
  if (module->executable.handle != 0)
    status = ROCR_CALL(hsa_executable_destroy, module->executable);
  if (module->reader.handle != 0)
    status.also(ROCR_CALL(hsa_code_object_reader_destroy, module->reader));
  delete module;
  return status;
}

Status module_kernel(davit_module *module, const char *name, davit_kernel **kernel,
                     davit_kernel_info *info) {
  const auto found = module->kernels.find(name);
  if (found == module->kernels.end())
    return failure(DAVIT_ERROR_NOT_FOUND, "the code object has no kernel %s", name);
  *kernel = &found->second;
  const KernelMetadata &metadata = found->second.metadata;
  const Gpu &gpu = module->device.gpu;
  const uint32_t waves =
      waves_by_registers(gpu.target.processor, metadata.wave_size, metadata.vector_registers);
  fill_sized(info, {.max_group_size = std::min(metadata.max_group_size, gpu.info.max_group_size),
                    .group_memory_bytes = metadata.group_memory_bytes,
                    .resident_threads = std::min(waves * gpu.simds_per_unit * metadata.wave_size,
                                                 gpu.info.threads_per_unit),
                    .private_bytes = metadata.private_bytes,
                    .registers = metadata.vector_registers});
  return {};
}

Status module_variable(davit_module *module, const char *name, void **address, size_t *size) {
  const auto symbol = DAVIT_UNWRAP(find_symbol(*module, name, HSA_SYMBOL_KIND_VARIABLE));
  uint32_t bytes = 0;
  DAVIT_TRY(ROCR_CALL(hsa_executable_symbol_get_info, symbol,
                      HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_SIZE, &bytes));
  *size = bytes;
  return ROCR_CALL(hsa_executable_symbol_get_info, symbol,
                   HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS, address);
}

} // namespace davit::amdgpu
