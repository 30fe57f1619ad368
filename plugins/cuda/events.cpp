#include "plugins/cuda/events.h"

#include "plugins/cuda/devices.h"

#include <cmath>

namespace davit::cuda {
namespace {

/// A float of milliseconds resolves 60 ns at this distance.
constexpr int64_t kAnchorReach = 1'000'000'000;

Result<int64_t> nanoseconds_between(CUevent start, CUevent end) {
  float milliseconds = 0;
  DAVIT_TRY(CU_CALL(PROMPT, cuEventElapsedTime, &milliseconds, start, end));
  return static_cast<int64_t>(std::llround(milliseconds * 1e6));
}

Status destroy(CUevent event) { return event ? CU_CALL(PROMPT, cuEventDestroy, event) : Status(); }

} // namespace

Result<davit_event *> EventPool::take(davit_device &device, bool timed) {
  {
    const std::scoped_lock lock(mutex_);
    if (std::vector<davit_event *> &idle = timed ? timed_ : untimed_; !idle.empty()) {
      davit_event *event = idle.back();
      idle.pop_back();
      return event;
    }
  }
  CUevent start = nullptr;
  CUevent end = nullptr;
  if (timed)
    DAVIT_TRY(CU_CALL(PROMPT, cuEventCreate, &start, CU_EVENT_DEFAULT));
  if (Status status =
          CU_CALL(PROMPT, cuEventCreate, &end, timed ? CU_EVENT_DEFAULT : CU_EVENT_DISABLE_TIMING);
      !status.ok()) {
    destroy(start).ignore();
    return status;
  }
  return new davit_event{device, start, end};
}

void EventPool::put_back(davit_event *event) {
  const std::scoped_lock lock(mutex_);
  (event->start ? timed_ : untimed_).push_back(event);
}

Status EventPool::close() {
  Status status;
  for (const std::vector<davit_event *> *idle : {&untimed_, &timed_})
    for (davit_event *event : *idle) {
      status.also(destroy(event->start));
      status.also(destroy(event->end));
      delete event;
    }
  return status;
}

Result<uint64_t> DeviceClock::time_of(CUevent event) {
  const std::scoped_lock lock(mutex_);
  if (!anchor_ || DAVIT_UNWRAP(nanoseconds_between(anchor_, event)) > kAnchorReach)
    DAVIT_TRY(move_anchor());
  return static_cast<uint64_t>(anchor_time_ + DAVIT_UNWRAP(nanoseconds_between(anchor_, event)));
}

Status DeviceClock::move_anchor() {
  if (!stream_)
    DAVIT_TRY(CU_CALL(BUILDS, cuStreamCreate, &stream_, CU_STREAM_NON_BLOCKING));
  CUevent spare = nullptr;
  DAVIT_TRY(CU_CALL(PROMPT, cuEventCreate, &spare, CU_EVENT_DEFAULT));
  Status status = [&]() -> Status {
    DAVIT_TRY(CU_CALL(WAITS, cuEventRecord, spare, stream_));
    DAVIT_TRY(CU_CALL(WAITS, cuEventSynchronize, spare));
    if (anchor_)
      anchor_time_ += DAVIT_UNWRAP(nanoseconds_between(anchor_, spare));
    std::swap(anchor_, spare);
    return {};
  }();
  status.also(destroy(spare));
  return status;
}

Status DeviceClock::close() {
  Status status = destroy(anchor_);
  if (stream_)
    status.also(CU_CALL(PROMPT, cuStreamDestroy, stream_));
  return status;
}

Status event_query(davit_event *event, int *finished) {
  const CUresult code = CU_CODE(WAITS, cuEventQuery, event->end);
  *finished = code != CUDA_ERROR_NOT_READY;
  return *finished ? checked("cuEventQuery", code) : Status();
}

Status event_wait(davit_event *event) { return CU_CALL(WAITS, cuEventSynchronize, event->end); }

Status event_times(davit_event *event, uint64_t *start, uint64_t *end) {
  if (!event->start)
    return failure(DAVIT_ERROR_UNSUPPORTED, "the event is not of a timed copy or launch");
  const CurrentContext current(event->device);
  DAVIT_TRY(current.status());
  *start = DAVIT_UNWRAP(event->device.clock.time_of(event->start));
  *end = *start + DAVIT_UNWRAP(nanoseconds_between(event->start, event->end));
  return {};
}

Status event_release(davit_event *event) {
  event->device.events.put_back(event);
  return {};
}

} // namespace davit::cuda
