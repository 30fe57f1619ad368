// The table of the OpenCL plugin: SPIR-V on any driver that takes it, and PTX on NVIDIA's.
#include "plugins/opencl_spirv/devices.h"
#include "plugins/opencl_spirv/module.h"
#include "plugins/opencl_spirv/queue.h"

namespace davit::opencl {
namespace {

Status memory_allocate(davit_device *device, davit_memory_kind kind, size_t size, void **memory) {
  *memory = DAVIT_UNWRAP(device->memory.allocate(kind, size));
  return {};
}

Status memory_free(davit_device *device, davit_memory_kind kind, void *memory) {
  return device->memory.free(kind, memory);
}

Status native_handles(davit_device *device, davit_queue *queue, davit_native_handles *handles) {
  fill_sized(handles, {.platform = device->description.platform,
                       .device = device->description.id,
                       .context = device->context,
                       .queue = queue ? queue->handle : nullptr});
  return {};
}

/// The loader's, each vendor's and each layer's.
constexpr const char *kDriverSymbols[] = {"clGetExtensionFunctionAddress", "clIcdGetPlatformIDsKHR",
                                          "clInitLayer", nullptr};

constexpr davit_plugin kPlugin = {
    .abi_version = DAVIT_PLUGIN_ABI_VERSION,
    .size = sizeof(davit_plugin),
    .name = "opencl_spirv",
    .formats = DAVIT_CODE_SPIRV | DAVIT_CODE_PTX,
    .load = exported<load>,
    .init = exported<init>,
    .deinit = exported<deinit>,
    .device_info = exported<device_info>,
    .device_accepts = exported<device_accepts>,
    .device_open = exported<device_open>,
    .device_close = exported<device_close>,
    .memory_allocate = exported<memory_allocate>,
    .memory_free = exported<memory_free>,
    .module_load = exported<module_load>,
    .module_unload = exported<module_unload>,
    .module_kernel = exported<module_kernel>,
    .queue_create = exported<queue_create>,
    .queue_destroy = exported<queue_destroy>,
    .queue_finish = exported<queue_finish>,
    .copy = exported<copy>,
    .fill = exported<fill>,
    .launch = exported<launch>,
    .event_record = exported<event_record>,
    .queue_wait_event = exported<queue_wait_event>,
    .event_query = exported<event_query>,
    .event_wait = exported<event_wait>,
    .event_times = exported<event_times>,
    .event_release = exported<event_release>,
    .native_handles = exported<native_handles>,
    .driver_symbols = kDriverSymbols,
    .copy_block = exported<copy_block>,
};

} // namespace
} // namespace davit::opencl

const davit_plugin *davit_get_plugin() { return &davit::opencl::kPlugin; }
