#include "test/drivers/level_zero_sim/events.h"

#include "test/drivers/level_zero_sim/executor.h"

namespace ze_sim {
namespace {

ze_result_t create_pool(ze_context_handle_t context, const ze_event_pool_desc_t *description,
                        uint32_t device_count, ze_device_handle_t *devices,
                        ze_event_pool_handle_t *pool) {
  const Lock lock = lock_driver();
  require_type(description, ZE_STRUCTURE_TYPE_EVENT_POOL_DESC);
  *pool = new _ze_event_pool_handle_t(live(context), *description);
  (*pool)->devices.assign(devices, devices + device_count);
  return ZE_RESULT_SUCCESS;
}

ze_result_t destroy_pool(ze_event_pool_handle_t pool) {
  const Lock lock = lock_driver();
  delete &live(pool);
  return ZE_RESULT_SUCCESS;
}

ze_result_t create(ze_event_pool_handle_t pool, const ze_event_desc_t *description,
                   ze_event_handle_t *event) {
  const Lock lock = lock_driver();
  require_type(description, ZE_STRUCTURE_TYPE_EVENT_DESC);
  const uint32_t index = description->index;
  require(index < live(pool).taken.size() && !pool->taken[index],
          "place %u of the event pool is not free", index);
  pool->taken[index] = true;
  *event = new _ze_event_handle_t(*pool, *description);
  return ZE_RESULT_SUCCESS;
}

ze_result_t destroy(ze_event_handle_t event) {
  const Lock lock = lock_driver();
  require_unused(live(event), "an event is destroyed");
  event->pool.taken[event->description.index] = false;
  delete event;
  return ZE_RESULT_SUCCESS;
}

ze_result_t reset(ze_event_handle_t event) {
  const Lock lock = lock_driver();
  require_unused(live(event), "an event is reset");
  event->command = nullptr;
  return ZE_RESULT_SUCCESS;
}

ze_result_t synchronize(ze_event_handle_t event, uint64_t timeout) {
  Lock lock = lock_driver();
  require((live(event).pool.flags & ZE_EVENT_POOL_FLAG_HOST_VISIBLE) &&
              (event->description.signal & ZE_EVENT_SCOPE_FLAG_HOST),
          "the host waits for an event that does not make memory visible to it");
  const std::shared_ptr<const Command> command = event->command;
  require(command || timeout == 0, "the host waits for an event that no command signals");
  if (timeout > 0)
    command->finish(lock);
  else if (command)
    command->hurry();
  if (device_is_lost())
    return ZE_RESULT_ERROR_DEVICE_LOST;
  if (!command || !command->has_finished())
    return ZE_RESULT_NOT_READY;
  command->observe();
  return ZE_RESULT_SUCCESS;
}

ze_result_t query(ze_event_handle_t event) { return synchronize(event, 0); }

ze_result_t query_timestamp(ze_event_handle_t event, ze_kernel_timestamp_result_t *result) {
  const Lock lock = lock_driver();
  require(live(event).pool.flags & ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP,
          "the event's pool has no timestamps");
  if (!event->command || !event->command->has_finished())
    return ZE_RESULT_NOT_READY;
  result->global = {event->command->start_ticks, event->command->end_ticks};
  result->context = {};
  return ZE_RESULT_SUCCESS;
}

} // namespace
} // namespace ze_sim

ZE_SIM_EXPORT ze_result_t zeGetEventPoolProcAddrTable(ze_api_version_t,
                                                      ze_event_pool_dditable_t *table) {
  table->pfnCreate = ze_sim::create_pool;
  table->pfnDestroy = ze_sim::destroy_pool;
  return ZE_RESULT_SUCCESS;
}

ZE_SIM_EXPORT ze_result_t zeGetEventProcAddrTable(ze_api_version_t, ze_event_dditable_t *table) {
  table->pfnCreate = ze_sim::create;
  table->pfnDestroy = ze_sim::destroy;
  table->pfnHostReset = ze_sim::reset;
  table->pfnHostSynchronize = ze_sim::synchronize;
  table->pfnQueryStatus = ze_sim::query;
  table->pfnQueryKernelTimestamp = ze_sim::query_timestamp;
  return ZE_RESULT_SUCCESS;
}
