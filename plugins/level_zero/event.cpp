#include "plugins/level_zero/event.h"

#include "plugins/level_zero/devices.h"

#include <chrono>

namespace davit::level_zero {
namespace {

constexpr uint32_t kEventsPerBlock = 256;

} // namespace

EventUse::~EventUse() {
  if (event_)
    event_release(event_).ignore();
}

Result<davit_event *> EventPool::take_any() {
  const std::lock_guard lock(mutex_);
  if (!unused_.empty()) {
    davit_event *event = unused_.back();
    unused_.pop_back();
    return event;
  }

  if (events_.size() == blocks_.size() * kEventsPerBlock) {
    ze_event_pool_desc_t description{.stype = ZE_STRUCTURE_TYPE_EVENT_POOL_DESC,
                                     .flags = ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
                                     .count = kEventsPerBlock};
    if (timed())
      description.flags |= ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP;
    ze_device_handle_t device = device_.gpu.handle;
    ze_event_pool_handle_t block = nullptr;
    DAVIT_TRY(ZE_CALL(zeEventPoolCreate, device_.context, &description, 1U, &device, &block));
    blocks_.push_back(block);
  }
  const ze_event_desc_t description{
      .stype = ZE_STRUCTURE_TYPE_EVENT_DESC,
      .index = static_cast<uint32_t>(events_.size() % kEventsPerBlock),
      .signal =
          kind_ == EventKind::Ordering ? ZE_EVENT_SCOPE_FLAG_DEVICE : ZE_EVENT_SCOPE_FLAG_HOST,
      .wait = ZE_EVENT_SCOPE_FLAG_DEVICE};
  ze_event_handle_t handle = nullptr;
  DAVIT_TRY(ZE_CALL(zeEventCreate, blocks_.back(), &description, &handle));
  return &events_.emplace_back(this, handle);
}

Result<EventUse> EventPool::take() {
  EventUse use(DAVIT_UNWRAP(take_any()));
  davit_event &event = *use.get();
  if (std::exchange(event.needs_reset, true))
    DAVIT_TRY(ZE_CALL(zeEventHostReset, event.handle));
  if (timed())
    event.queued_ns =
        std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
  return use;
}

void EventPool::give_back(davit_event *event) {
  const std::lock_guard lock(mutex_);
  unused_.push_back(event);
}

Status EventPool::destroy() {
  Status status;
  for (const davit_event &event : events_)
    status.also(ZE_RELEASE(zeEventDestroy, event.handle));
  for (ze_event_pool_handle_t block : blocks_)
    status.also(ZE_RELEASE(zeEventPoolDestroy, block));
  return status;
}

Status event_query(davit_event *event, int *finished) {
  const ze_result_t result = ZE_RESULT_OF(PROMPT, zeEventQueryStatus, event->handle);
  *finished = result != ZE_RESULT_NOT_READY;
  return *finished ? to_status("zeEventQueryStatus", result) : Status();
}

Status event_wait(davit_event *event) {
  return ZE_CALL_THAT(WAITS, zeEventHostSynchronize, event->handle, UINT64_MAX);
}

Status event_times(davit_event *event, uint64_t *start, uint64_t *end) {
  if (!event->pool->timed())
    return failure(DAVIT_ERROR_UNSUPPORTED, "the event is not from a timed queue");
  ze_kernel_timestamp_result_t ticks{};
  DAVIT_TRY(ZE_CALL(zeEventQueryKernelTimestamp, event->handle, &ticks));
  // The `context` pair counts only while our context runs, and differs between engines.
  const DeviceClock::Interval interval = event->pool->device().clock.to_nanoseconds(
      {ticks.global.kernelStart, ticks.global.kernelEnd}, event->queued_ns);
  *start = interval.start;
  *end = interval.end;
  return {};
}

Status event_release(davit_event *event) {
  if (event->users.fetch_sub(1, std::memory_order_acq_rel) == 1)
    event->pool->give_back(event);
  return {};
}

} // namespace davit::level_zero
