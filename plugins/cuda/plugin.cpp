// The table of the CUDA plugin: PTX and cubins on NVIDIA GPUs, through the driver API.
#include "plugins/cuda/devices.h"
#include "plugins/cuda/memory.h"
#include "plugins/cuda/module.h"
#include "plugins/cuda/queue.h"

namespace davit::cuda {
namespace {

Status native_handles(davit_device *device, davit_queue *queue, davit_native_handles *handles) {
  // A CUdevice is a number, which OpenMP's interop also passes as a pointer.
  fill_sized(handles, {.device = plain_pointer(device->description.id),
                       .context = device->context,
                       .queue = queue ? queue->stream : nullptr});
  return {};
}

/// The others mark a tool that lives inside the driver: a profiler, or compute-sanitizer.
constexpr const char *kDriverSymbols[] = {"cuInit", "InitializeInjection",
                                          "InitializeInjectionNvtx2", "SanitizerGetProcAddress",
                                          nullptr};

constexpr davit_plugin kPlugin = {
    .abi_version = DAVIT_PLUGIN_ABI_VERSION,
    .size = sizeof(davit_plugin),
    .name = "cuda",
    .formats = DAVIT_CODE_PTX | DAVIT_CODE_CUBIN,
    .load = exported<load>,
    .init = exported<init>,
    .deinit = exported<deinit>,
    .device_info = exported<device_info>,
    .device_accepts = exported<device_accepts>,
    .device_open = exported<device_open>,
    .device_close = exported<device_close>,
    .memory_allocate = exported<memory_allocate>,
    .memory_free = exported<memory_free>,
    .memory_pin = exported<memory_pin>,
    .memory_unpin = exported<memory_unpin>,
    .module_load = exported<module_load>,
    .module_unload = exported<module_unload>,
    .module_kernel = exported<module_kernel>,
    .module_variable = exported<module_variable>,
    .queue_create = exported<queue_create>,
    .queue_destroy = exported<queue_destroy>,
    .queue_finish = exported<queue_finish>,
    .copy = exported<copy>,
    .copy_to_peer = exported<copy_to_peer>,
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
    .flags = DAVIT_PLUGIN_THREADS_AVOID_LOADER,
    .copy_block = exported<copy_block>,
};

} // namespace
} // namespace davit::cuda

const davit_plugin *davit_get_plugin() { return &davit::cuda::kPlugin; }
