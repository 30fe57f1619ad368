#include "plugins/cuda/module.h"

#include "common/formats/nvidia_code.h"
#include "common/support/text.h"
#include "plugins/cuda/stack.h"

#include <algorithm>
#include <array>
#include <vector>

namespace davit::cuda {
namespace {

/// PTX bypasses Davit's kernel cache for the driver's own. Only the driver's linker would hand over
/// a cubin to save, and it compiles for separate linking, which made a histogram 1.4 times slower.
Status load_code(const davit_code &code, CUmodule &handle) {
  if (code.format == DAVIT_CODE_PTX)
    trace("passing PTX to NVIDIA's driver, which has a cache of its own");
  // The driver reads a cubin's headers in place, and an image may lie at any alignment.
  const std::string aligned(static_cast<const char *>(code.bytes), code.size);
  std::string log(size_t{16} << 10, 0);
  std::array options = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void *, 2> values = {log.data(), plain_pointer(log.size() - 1)};
  // Besides compiling, this may wait for running kernels.
  Status status = CU_CALL(WAITS, cuModuleLoadDataEx, &handle, aligned.data(), options.size(),
                          options.data(), values.data());
  const std::string said(trimmed(std::string_view(log).substr(0, log.find('\0'))));
  return std::move(status).within("NVIDIA's driver could not load the kernels" +
                                  (said.empty() ? "" : " (" + said + ")"));
}

/// Left to itself the driver loads each kernel at its first launch, which then waits for all
/// running kernels to end.
Status load_kernels(CUmodule handle) {
  unsigned count = 0;
  if (api.cuFuncLoad)
    DAVIT_TRY(CU_CALL(WAITS, cuModuleGetFunctionCount, &count, handle));
  std::vector<CUfunction> functions(count);
  if (count > 0)
    DAVIT_TRY(CU_CALL(WAITS, cuModuleEnumerateFunctions, functions.data(), count, handle));
  for (CUfunction function : functions)
    DAVIT_TRY(CU_CALL(WAITS, cuFuncLoad, function));
  return {};
}

} // namespace

Status module_load(davit_device *device, const davit_code *code, davit_module **module) {
  DAVIT_TRY(nvidia_accepts(*code, device->description.sm));
  const CurrentContext current(*device);
  DAVIT_TRY(current.status());
  DAVIT_TRY(reserve_stack(*code));
  CUmodule handle = nullptr;
  DAVIT_TRY(load_code(*code, handle));
  if (const Status loaded = load_kernels(handle); !loaded.ok())
    trace("some kernels are loaded only at their first launch: %s", loaded.text().c_str());
  ++device->modules_changed;
  if (std::string_view(static_cast<const char *>(code->bytes), code->size).find("vprintf") !=
      std::string_view::npos)
    device->driver_prints = true;
  device->download_kernel.load();
  *module = new davit_module{*device, handle};
  return {};
}

Status module_unload(davit_module *module) {
  const CurrentContext current(module->device);
  Status status = CU_CALL(WAITS, cuModuleUnload, module->handle);
  delete module;
  return status;
}

Status module_kernel(davit_module *module, const char *name, davit_kernel **kernel,
                     davit_kernel_info *info) {
  const CurrentContext current(module->device);
  DAVIT_TRY(current.status());
  CUfunction function = nullptr;
  // A driver before CUDA 12.4 loads the code only now, and may wait for other kernels to do so.
  DAVIT_TRY(CU_CALL(WAITS, cuModuleGetFunction, &function, module->handle, name).within(name));
  const auto attribute = [&](CUfunction_attribute which) -> Result<int> {
    int value = 0;
    DAVIT_TRY(CU_CALL(WAITS, cuFuncGetAttribute, &value, which, function));
    return value;
  };
  const int max_threads = DAVIT_UNWRAP(attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK));
  const int static_bytes = DAVIT_UNWRAP(attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
  const int private_bytes = DAVIT_UNWRAP(attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES));
  const int registers = DAVIT_UNWRAP(attribute(CU_FUNC_ATTRIBUTE_NUM_REGS));
  // Unless asked, the driver allows only 48 KiB of group memory.
  DAVIT_TRY(CU_CALL(WAITS, cuFuncSetAttribute, function,
                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                    module->device.description.info.group_memory_bytes - static_bytes));
  const int usual_threads = std::min(max_threads, 256);
  int resident_groups = 0;
  DAVIT_TRY(CU_CALL(WAITS, cuOccupancyMaxActiveBlocksPerMultiprocessor, &resident_groups, function,
                    usual_threads, 0));
  *kernel = reinterpret_cast<davit_kernel *>(function);
  fill_sized(info, {.max_group_size = static_cast<uint32_t>(max_threads),
                    .group_memory_bytes = static_cast<uint32_t>(static_bytes),
                    .resident_threads = static_cast<uint32_t>(resident_groups * usual_threads),
                    .private_bytes = static_cast<uint64_t>(private_bytes),
                    .registers = static_cast<uint32_t>(registers)});
  return {};
}

Status module_variable(davit_module *module, const char *name, void **address, size_t *size) {
  const CurrentContext current(module->device);
  DAVIT_TRY(current.status());
  CUdeviceptr found = 0;
  DAVIT_TRY(CU_CALL(WAITS, cuModuleGetGlobal, &found, size, module->handle, name).within(name));
  *address = plain_pointer(found);
  return {};
}

} // namespace davit::cuda
