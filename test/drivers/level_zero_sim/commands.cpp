// Immediate command lists, and what can be appended to them.
#include "common/support/block.h"
#include "plugins/level_zero/newer_api.h"
#include "test/drivers/level_zero_sim/events.h"
#include "test/drivers/level_zero_sim/executor.h"
#include "test/drivers/level_zero_sim/memory.h"
#include "test/drivers/level_zero_sim/migration.h"
#include "test/drivers/level_zero_sim/module.h"

#include <algorithm>
#include <utility>

struct _ze_command_list_handle_t : ze_sim::Object {
  static constexpr const char *kKind = "command list";
  _ze_command_list_handle_t(const Object &context, ze_device_handle_t device, uint32_t engines)
      : Object(kKind, &context), device(device), engines(engines) {}

  ze_device_handle_t device;
  uint32_t engines;
  bool is_in_order = false;
  /// As in Intel's driver, one kernel that declares shared memory sets this for good.
  bool migrates_all = false;
  std::shared_ptr<ze_sim::Timeline> timeline = ze_sim::Timeline::start();
};

namespace ze_sim {
namespace {

ze_result_t create(ze_context_handle_t context, ze_device_handle_t device,
                   const ze_command_queue_desc_t *description, ze_command_list_handle_t *list) {
  const Lock lock = lock_driver();
  require_type(description, ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC);
  require(description->ordinal <= kComputeEngines && description->index == 0,
          "the device has no engine %u in group %u", description->index, description->ordinal);
  require(description->mode == ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
          "a list that is not asynchronous may block the host");
  *list = new _ze_command_list_handle_t(live(context), &live(device), description->ordinal);
  (*list)->is_in_order = has_in_order_lists() && (description->flags & davit::level_zero::kInOrder);
  return ZE_RESULT_SUCCESS;
}

ze_result_t destroy(ze_command_list_handle_t list) {
  Lock lock = lock_driver();
  live(list).timeline->stop(lock);
  delete list;
  return ZE_RESULT_SUCCESS;
}

ze_result_t append(const _ze_command_list_handle_t &list, Command new_command,
                   ze_event_handle_t signal, std::span<ze_event_handle_t> waits) {
  if (device_is_lost())
    return ZE_RESULT_ERROR_DEVICE_LOST;
  const auto command = std::make_shared<Command>(std::move(new_command));
  const auto use = [&](ze_event_handle_t event) {
    const std::vector<ze_device_handle_t> &devices = live(event).pool.devices;
    require(event->root() == list.root() &&
                (devices.empty() || std::ranges::count(devices, list.device) > 0),
            "a command uses an event that its device cannot see");
    command->objects.push_back(event);
  };

  const Command *last = list.timeline->last();
  if (last && (list.is_in_order || last->is_barrier || (command->is_barrier && waits.empty())))
    command->follow(*last);
  for (ze_event_handle_t event : waits) {
    use(event);
    require(event->command != nullptr, "a command waits for an event that no command signals");
    require(
        event->command->timeline == list.timeline ||
            (event->description.signal & (ZE_EVENT_SCOPE_FLAG_DEVICE | ZE_EVENT_SCOPE_FLAG_HOST)),
        "a command waits for an event that does not make memory visible to other lists");
    command->follow(*event->command);
  }
  if (signal) {
    use(signal);
    require(!signal->command, "an event is signalled again without a reset");
    signal->command = command;
    ++costs().events;
    costs().host_flushes += (signal->description.signal & ZE_EVENT_SCOPE_FLAG_HOST) != 0;
  }
  if (list.migrates_all)
    migrate_all_to_device();
  for (const Bytes named : {command->reads, command->writes})
    migrate_to_device(named.data());
  list.timeline->append(command);
  if (list.engines == kCopyEngines)
    command->ahead_on_engine =
        std::exchange(list.device->last_on_copy_engine, {list.timeline, command->number});
  return ZE_RESULT_SUCCESS;
}

ze_result_t append_barrier(ze_command_list_handle_t list, ze_event_handle_t signal,
                           uint32_t wait_count, ze_event_handle_t *waits) {
  const Lock lock = lock_driver();
  return append(live(list), {.is_barrier = true}, signal, {waits, wait_count});
}

ze_result_t append_copy(ze_command_list_handle_t list, void *to, const void *from, size_t size,
                        ze_event_handle_t signal, uint32_t wait_count, ze_event_handle_t *waits) {
  const Lock lock = lock_driver();
  char *target = locate(*live(list).root(), to, size);
  const char *source = locate(*list->root(), from, size);
  return append(*list,
                {.reads = {static_cast<const char *>(from), size},
                 .writes = {static_cast<const char *>(to), size},
                 .action = [=] { std::memmove(target, source, size); }},
                signal, {waits, wait_count});
}

ze_result_t append_region(ze_command_list_handle_t list, void *to,
                          const ze_copy_region_t *to_region, uint32_t to_pitch, uint32_t to_slice,
                          const void *from, const ze_copy_region_t *from_region,
                          uint32_t from_pitch, uint32_t from_slice, ze_event_handle_t signal,
                          uint32_t wait_count, ze_event_handle_t *waits) {
  const Lock lock = lock_driver();
  const ze_copy_region_t region = *to_region;
  require(std::memcmp(&region, from_region, sizeof region) == 0 &&
              (region.originX | region.originY | region.originZ) == 0,
          "only equal regions without an origin are simulated");
  require(region.width > 0 && region.height > 0 && region.width <= std::min(to_pitch, from_pitch),
          "a region is empty, or wider than its pitch");
  const size_t depth = std::max(region.depth, 1U);
  const auto extent = [&](size_t pitch, size_t slice) {
    return (depth - 1) * slice + (region.height - 1) * pitch + region.width;
  };
  char *target = locate(*live(list).root(), to, extent(to_pitch, to_slice));
  const char *source = locate(*list->root(), from, extent(from_pitch, from_slice));
  const auto copy = [=] {
    davit::copy_block_on_host({sizeof(davit_block), region.width, region.height, depth, target,
                               to_pitch, to_slice, source, from_pitch, from_slice});
  };
  // Regions may interleave, so only the first row stands for each when races are looked for.
  return append(*list,
                {.reads = {static_cast<const char *>(from), region.width},
                 .writes = {static_cast<const char *>(to), region.width},
                 .action = copy},
                signal, {waits, wait_count});
}

ze_result_t append_fill(ze_command_list_handle_t list, void *to, const void *pattern,
                        size_t pattern_size, size_t size, ze_event_handle_t signal,
                        uint32_t wait_count, ze_event_handle_t *waits) {
  const Lock lock = lock_driver();
  char *target = locate(*live(list).root(), to, size);
  require(target != to, "a fill names %p, which is not an allocation", to);
  require(pattern_size == 1, "the pattern is longer than the engine allows");
  const auto *value = static_cast<const unsigned char *>(pattern);
  return append(*list,
                {.writes = {static_cast<const char *>(to), size},
                 .action = [=] { std::memset(target, *value, size); }},
                signal, {waits, wait_count});
}

ze_result_t append_launch(ze_command_list_handle_t list, ze_kernel_handle_t kernel,
                          const ze_group_count_t *groups, ze_event_handle_t signal,
                          uint32_t wait_count, ze_event_handle_t *waits) {
  const Lock lock = lock_driver();
  require(live(list).engines == kComputeEngines, "a kernel is launched on a copy engine");
  require(live(kernel).root() == list->root() && kernel->device == list->device,
          "a kernel is launched on a device that it was not built for");
  require_reachable(*list->root(), list->device, kernel->indirect_access);
  const auto [x, y, z] = kernel->group_size;
  const Grid grid{{size_t{x} * groups->groupCountX, size_t{y} * groups->groupCountY,
                   size_t{z} * groups->groupCountZ},
                  {x, y, z}};
  require(std::ranges::min(grid.items) > 0, "a launch has no groups, or no group size");

  std::string request = packed(kernel->facts.kernel) + packed(grid);
  uint64_t group_memory = kernel->facts.group_memory_bytes;
  for (const auto &argument : kernel->arguments) {
    require(argument.setter == std::this_thread::get_id(),
            "a launch has an argument that is unset, or that another thread set");
    request += packed(Argument{argument.size, argument.value.empty()}) + argument.value;
    group_memory += argument.value.empty() ? argument.size : 0;
  }
  if (group_memory > kGroupMemoryBytes)
    return ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY;
  list->migrates_all |= (kernel->indirect_access & ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED) != 0;
  std::vector<Range> without_atomics;
  if (is_switched_on("ZE_SIM_NO_HOST_ATOMICS"))
    without_atomics = host_allocations();
  const auto run = [request, without_atomics] {
    for (const Range &range : without_atomics)
      ask_executor(Request::ForbidAtomics, packed(range));
    const Reply reply = ask_executor(Request::Launch, request);
    require(!device_is_lost() || !is_switched_on("ZE_SIM_FAULT_ABORTS"),
            "the driver ends the program after a fault");
    require(reply.ok || device_is_lost(), "a launch failed: %s", reply.body.c_str());
  };
  return append(*list, {.objects = {kernel}, .action = run}, signal, {waits, wait_count});
}

} // namespace
} // namespace ze_sim

ZE_SIM_EXPORT ze_result_t zeGetCommandListProcAddrTable(ze_api_version_t,
                                                        ze_command_list_dditable_t *table) {
  table->pfnCreateImmediate = ze_sim::create;
  table->pfnDestroy = ze_sim::destroy;
  table->pfnAppendBarrier = ze_sim::append_barrier;
  table->pfnAppendMemoryCopy = ze_sim::append_copy;
  table->pfnAppendMemoryCopyRegion = ze_sim::append_region;
  table->pfnAppendMemoryFill = ze_sim::append_fill;
  table->pfnAppendLaunchKernel = ze_sim::append_launch;
  return ZE_RESULT_SUCCESS;
}
