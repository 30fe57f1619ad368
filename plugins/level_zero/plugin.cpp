// The plugin table for Intel GPUs, through the Level Zero loader.
#include "plugins/level_zero/api.h"
#include "plugins/level_zero/devices.h"
#include "plugins/level_zero/event.h"
#include "plugins/level_zero/memory.h"
#include "plugins/level_zero/module.h"
#include "plugins/level_zero/queue.h"

namespace davit::level_zero {
namespace {

Status load(const davit_host *host) {
  attach_to_host(host);
  return api.load();
}

/// The loader's, and that of each driver and layer.
constexpr const char *kDriverSymbols[] = {"zeInit", "zeGetGlobalProcAddrTable", nullptr};

constexpr davit_plugin kPlugin{.abi_version = DAVIT_PLUGIN_ABI_VERSION,
                               .size = sizeof(davit_plugin),
                               .name = "level_zero",
                               .formats = DAVIT_CODE_SPIRV,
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
} // namespace davit::level_zero

const davit_plugin *davit_get_plugin() { return &davit::level_zero::kPlugin; }
