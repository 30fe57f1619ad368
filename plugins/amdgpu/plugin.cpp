// The plugin table for AMD GPUs, through ROCr, the HSA runtime.
#include "plugins/amdgpu/api.h"
#include "plugins/amdgpu/devices.h"
#include "plugins/amdgpu/memory.h"
#include "plugins/amdgpu/module.h"
#include "plugins/amdgpu/queue.h"

namespace davit::amdgpu {
namespace {

Status load(const davit_host *host) {
  attach_to_host(host);
  return api.load();
}

constexpr const char *kDriverSymbols[] = {"hsa_init", nullptr};

constexpr davit_plugin kPlugin{.abi_version = DAVIT_PLUGIN_ABI_VERSION,
                               .size = sizeof(davit_plugin),
                               .name = "amdgpu",
                               .formats = DAVIT_CODE_AMDGPU_ELF,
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
                               .copy_block = exported<copy_block>};

} // namespace
} // namespace davit::amdgpu

const davit_plugin *davit_get_plugin() { return &davit::amdgpu::kPlugin; }
