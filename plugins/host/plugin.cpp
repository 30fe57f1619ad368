#include "common/plugin_sdk/driver.h"
#include "plugins/host/call.h"
#include "plugins/host/devices.h"
#include "plugins/host/memory.h"
#include "plugins/host/module.h"
#include "plugins/host/queue.h"

namespace davit::host_plugin {
namespace {

template <class... Parameters> davit_error *nothing_to_do(Parameters...) { return nullptr; }

constexpr davit_plugin kTable{
    .abi_version = DAVIT_PLUGIN_ABI_VERSION,
    .size = sizeof(davit_plugin),
    .name = "host",
    .formats = DAVIT_CODE_HOST_ELF,
    .load = exported<load>,
    .init = exported<init>,
    .deinit = nothing_to_do,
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
    .queue_finish = nothing_to_do,
    .copy = exported<copy>,
    .copy_to_peer = exported<copy_to_peer>,
    .fill = exported<fill>,
    .launch = exported<launch>,
    .event_record = exported<event_record>,
    .queue_wait_event = nothing_to_do,
    .event_query = exported<event_query>,
    .event_wait = nothing_to_do,
    .event_times = exported<event_times>,
    .event_release = exported<event_release>,
    .flags = DAVIT_PLUGIN_THREADS_AVOID_LOADER,
    .copy_block = exported<copy_block>,
};

} // namespace
} // namespace davit::host_plugin

const davit_plugin *davit_get_plugin() { return &davit::host_plugin::kTable; }
