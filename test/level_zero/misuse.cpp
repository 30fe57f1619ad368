// Uses Level Zero directly and makes one mistake, to show that the test driver catches it.
// Arguments: the mistake, or "none", and kernels.spv.
#include "test/level_zero/read_file.h"

#include <level_zero/ze_api.h>

#include <cstdio>
#include <cstdlib>
#include <thread>

#define CALL(function, ...)                                                                        \
  if (const ze_result_t result = function(__VA_ARGS__)) {                                          \
    std::fprintf(stderr, #function " returned %#x\n", result);                                     \
    std::abort();                                                                                  \
  }

int main(int count, char **arguments) {
  if (count != 3)
    return 2;
  const auto makes = [&](std::string_view mistake) { return mistake == arguments[1]; };

  uint32_t one = 1;
  ze_driver_handle_t driver = nullptr;
  ze_device_handle_t device = nullptr;
  ze_context_handle_t context = nullptr;
  const ze_context_desc_t context_description{ZE_STRUCTURE_TYPE_CONTEXT_DESC};
  CALL(zeInit, 0)
  CALL(zeDriverGet, &one, &driver)
  CALL(zeDeviceGet, driver, &one, &device)
  CALL(zeContextCreate, driver, &context_description, &context)

  ze_command_list_handle_t lists[2] = {};
  ze_event_pool_handle_t pool = nullptr;
  ze_event_handle_t events[2] = {};
  const ze_event_pool_desc_t pool_description{ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, nullptr,
                                              ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 2};
  CALL(zeEventPoolCreate, context, &pool_description, 0, nullptr, &pool)
  for (uint32_t index = 0; index < 2; ++index) {
    const ze_command_queue_desc_t list{.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                       .ordinal = index,
                                       .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    const ze_event_desc_t event{ZE_STRUCTURE_TYPE_EVENT_DESC, nullptr, index,
                                makes("no-scope") ? 0U : ZE_EVENT_SCOPE_FLAG_HOST};
    CALL(zeCommandListCreateImmediate, context, device, &list, &lists[index])
    CALL(zeEventCreate, pool, &event, &events[index])
  }
  const auto [copier, computer] = lists;
  auto [first, second] = events;

  int values[4] = {41};
  void *memory = nullptr;
  const ze_device_mem_alloc_desc_t on_device{ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
  CALL(zeMemAllocDevice, context, &on_device, sizeof values, makes("bad-alignment") ? 3 : 4, device,
       &memory)
  if (makes("host-reads-device"))
    values[0] = *static_cast<volatile int *>(memory);
  CALL(zeCommandListAppendMemoryCopy, copier, memory, values,
       sizeof values + makes("out-of-bounds"), first, 0, nullptr)
  if (makes("same-list"))
    CALL(zeCommandListAppendMemoryCopy, copier, values, memory, 4, nullptr, 0, nullptr)
  if (makes("two-lists"))
    CALL(zeCommandListAppendMemoryCopy, computer, values, memory, 4, nullptr, 0, nullptr)
  if (makes("no-reset"))
    CALL(zeCommandListAppendBarrier, copier, first, 0, nullptr)
  if (makes("early-reset"))
    CALL(zeEventHostReset, first)
  if (makes("early-free"))
    CALL(zeMemFree, context, memory)
  if (makes("early-destroy"))
    CALL(zeCommandListDestroy, copier)

  const std::string spirv = read_file(arguments[2]);
  const ze_module_desc_t module_description{ZE_STRUCTURE_TYPE_MODULE_DESC, nullptr,
                                            ZE_MODULE_FORMAT_IL_SPIRV, spirv.size(),
                                            reinterpret_cast<const uint8_t *>(spirv.data())};
  const ze_kernel_desc_t kernel_description{ZE_STRUCTURE_TYPE_KERNEL_DESC, nullptr, 0, "increment"};
  ze_module_handle_t module = nullptr;
  ze_kernel_handle_t kernel = nullptr;
  CALL(zeModuleCreate, context, device, &module_description, &module, nullptr)
  CALL(zeKernelCreate, module, &kernel_description, &kernel)
  if (!makes("undeclared"))
    CALL(zeKernelSetIndirectAccess, kernel, ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE)
  CALL(zeKernelSetGroupSize, kernel, 4, 1, 1)
  const void *address = makes("kernel-reads-host") ? values : memory;
  const auto set_argument = [&] { CALL(zeKernelSetArgumentValue, kernel, 0, 8, &address) };
  set_argument();
  if (makes("shared-kernel"))
    std::thread(set_argument).join();
  const ze_group_count_t groups{1, 1, 1};
  CALL(zeCommandListAppendLaunchKernel, computer, kernel, &groups, second, 1, &first)
  CALL(zeEventHostSynchronize, second, UINT64_MAX)
  CALL(zeEventHostReset, first)
  CALL(zeCommandListAppendMemoryCopy, copier, values, memory, sizeof values, first, 0, nullptr)
  CALL(zeEventHostSynchronize, first, UINT64_MAX)

  if (!makes("wrong-order"))
    CALL(zeKernelDestroy, kernel)
  CALL(zeModuleDestroy, module)
  if (makes("dead-handle"))
    CALL(zeKernelDestroy, kernel)
  CALL(zeMemFree, context, memory)
  for (size_t index = 0; index < 2; ++index) {
    CALL(zeEventDestroy, events[index])
    CALL(zeCommandListDestroy, lists[index])
  }
  CALL(zeEventPoolDestroy, pool)
  if (!makes("leak"))
    CALL(zeContextDestroy, context)
  std::puts(values[0] == 42 ? "PASS" : "FAIL");
  return 0;
}
