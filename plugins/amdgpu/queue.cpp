#include "plugins/amdgpu/queue.h"

#include "common/plugin_sdk/sized.h"

using namespace davit;
using namespace davit::amdgpu;

namespace {

/// How far a queue may run ahead of the GPU. A process gets about 4096 signals that can wake a
/// sleeping thread; ROCr polls any beyond that.
constexpr size_t kMaxPending = 512;
constexpr size_t kMaxBytesHeld = 8 * BlockPool::kLargest;

size_t size_of(const BlockPool::Block &block) {
  return block ? size_t{1} << block.get_deleter().size_class : 0;
}

} // namespace

Status davit_queue::make_room() {
  while (!pending_.empty()) {
    const Operation &oldest = pending_.front();
    if (pending_.size() >= kMaxPending || bytes_held_ >= kMaxBytesHeld)
      DAVIT_TRY(wait_for(device, *oldest.done));
    else if (!oldest.done->finished())
      break;
    bytes_held_ -= size_of(oldest.memory);
    pending_.pop_front();
  }
  return device.loss.status();
}

Result<HardwareQueue *> davit_queue::hardware_queue() {
  DAVIT_TRY(make_room());
  if (exposed_)
    return exposed_;
  // Staying in one hardware queue needs no barrier packet.
  if (!pending_.empty() && pending_.back().hardware)
    return pending_.back().hardware;
  return device.queues.pick();
}

Result<davit_queue::Operation> davit_queue::prepare(HardwareQueue *hardware, Block memory) {
  Operation operation{DAVIT_UNWRAP(device.signals.take()), awaited_, std::move(memory), hardware};
  if (!pending_.empty() && (!hardware || hardware != pending_.back().hardware))
    operation.after.push_back(pending_.back().done);
  return operation;
}

void davit_queue::commit(Operation operation) {
  awaited_.clear();
  bytes_held_ += size_of(operation.memory);
  pending_.push_back(std::move(operation));
}

// Writing the cache back is left to a barrier packet at the end of a run of kernels. A kernel on
// its own does it itself, which saves that packet.
Status davit_queue::submit_kernel(HardwareQueue &hardware,
                                  const hsa_kernel_dispatch_packet_t &dispatch, const char *kernel,
                                  Block arguments, bool has_event) {
  const bool holds_writes = is_in_run_ && !pending_.empty() && !has_event && !exposed_;
  Operation operation = DAVIT_UNWRAP(prepare(&hardware, std::move(arguments)));
  DAVIT_TRY(hardware.submit(operation.after, &dispatch, kernel, operation.done,
                            holds_writes ? HSA_FENCE_SCOPE_AGENT : HSA_FENCE_SCOPE_SYSTEM));
  commit(std::move(operation));
  is_in_run_ = true;
  holds_writes_ = holds_writes;
  return {};
}

Status davit_queue::submit_copy(void *to, hsa_agent_t to_agent, const void *from,
                                hsa_agent_t from_agent, size_t size, Block staged) {
  // After this, there is at most one operation to wait for.
  DAVIT_TRY(mark());
  DAVIT_TRY(make_room());
  Operation operation = DAVIT_UNWRAP(prepare(nullptr, std::move(staged)));
  operation.route = {to_agent.handle, from_agent.handle};
  EngineCopy copy{to, to_agent, from, from_agent, size, operation.done->signal};
  std::shared_ptr<HeldCopies> held;
  if (!pending_.empty() && pending_.back().route == operation.route) {
    copy.after = latest()->signal;
    held = latest()->held.lock();
  } else if (!pending_.empty()) {
    held = DAVIT_UNWRAP(device.copies.hold_until(latest()));
  }
  if (held && held->add(copy)) {
    operation.done->held = held;
  } else {
    constexpr const char *kCall = "hsa_amd_memory_async_copy";
    DAVIT_TRY(to_status(kCall, call_driver(kCall, DAVIT_CALL_WAITS, [&] { return copy.start(); })));
  }
  commit(std::move(operation));
  return {};
}

Status davit_queue::submit_rectangle(hsa_amd_copy_direction_t direction, const Enqueue &enqueue) {
  const Route route{0, direction};
  DAVIT_TRY(mark());
  DAVIT_TRY(make_room());
  if (!pending_.empty() && pending_.back().route != route)
    DAVIT_TRY(wait_until_empty());
  Operation operation = DAVIT_UNWRAP(prepare(nullptr, {}));
  operation.route = route;
  const hsa_signal_t *after = pending_.empty() ? nullptr : &pending_.back().done->signal;
  DAVIT_TRY(enqueue(after ? 1 : 0, after, operation.done->signal));
  commit(std::move(operation));
  return {};
}

Status davit_queue::mark() {
  is_in_run_ = false;
  if (awaited_.empty() && !exposed_ && !holds_writes_)
    return device.loss.status();
  HardwareQueue *hardware = DAVIT_UNWRAP(hardware_queue());
  Operation operation = DAVIT_UNWRAP(prepare(hardware, {}));
  DAVIT_TRY(
      hardware->submit(operation.after, nullptr, nullptr, operation.done, HSA_FENCE_SCOPE_SYSTEM));
  commit(std::move(operation));
  holds_writes_ = false;
  return {};
}

void davit_queue::wait_for_event(const davit_event &event) {
  if (event.last && !event.last->finished())
    awaited_.push_back(event.last);
}

Status davit_queue::finish() {
  DAVIT_TRY(wait_until_empty());
  return device.copies.status();
}

Status davit_queue::wait_until_empty() {
  DAVIT_TRY(mark());
  if (!pending_.empty())
    DAVIT_TRY(wait_for(device, *pending_.back().done));
  pending_.clear();
  bytes_held_ = 0;
  return {};
}

Result<hsa_queue_t *> davit_queue::expose() {
  if (!exposed_)
    exposed_ = DAVIT_UNWRAP(device.queues.reserve());
  // The program's packets follow what is queued already, if they set their barrier bit.
  DAVIT_TRY(mark());
  return exposed_->handle();
}

Status davit_queue::destroy() {
  if (exposed_)
    device.queues.unreserve(std::exchange(exposed_, nullptr));
  awaited_.clear();
  return device.loss.happened() ? Status() : wait_until_empty();
}

namespace davit::amdgpu {

Status queue_create(davit_device *device, uint32_t flags, davit_queue **queue) {
  DAVIT_TRY(device->loss.status());
  if (flags & DAVIT_QUEUE_TIMED)
    DAVIT_TRY(ROCR_CALL(hsa_amd_profiling_async_copy_enable, true));
  *queue = new davit_queue(*device);
  return {};
}

Status queue_destroy(davit_queue *queue) { return std::unique_ptr<davit_queue>(queue)->destroy(); }

Status queue_finish(davit_queue *queue) { return queue->finish(); }

Status event_record(davit_queue *queue, davit_event **event) {
  DAVIT_TRY(queue->mark());
  *event = new davit_event{queue->device, davit_event::Kind::Marker, nullptr, queue->latest()};
  return {};
}

Status queue_wait_event(davit_queue *queue, davit_event *event) {
  queue->wait_for_event(*event);
  return {};
}

Status event_query(davit_event *event, int *finished) {
  *finished = !event->last || event->last->finished();
  return *finished ? event->device.copies.status() : event->device.loss.status();
}

Status event_wait(davit_event *event) {
  if (event->last)
    DAVIT_TRY(wait_for(event->device, *event->last));
  return event->device.copies.status();
}

Status event_times(davit_event *event, uint64_t *start, uint64_t *end) {
  DAVIT_TRY(event->device.copies.status());
  // ROCr converts all of these to the system's clock.
  uint64_t first = 0;
  uint64_t last = 0;
  if (event->kind == davit_event::Kind::Kernel) {
    hsa_amd_profiling_dispatch_time_t time{};
    DAVIT_TRY(ROCR_CALL(hsa_amd_profiling_get_dispatch_time, event->device.gpu.agent,
                        event->last->signal, &time));
    first = time.start;
    last = time.end;
  } else if (event->kind == davit_event::Kind::Copy) {
    hsa_amd_profiling_async_copy_time_t time{};
    DAVIT_TRY(ROCR_CALL(hsa_amd_profiling_get_async_copy_time, event->first->signal, &time));
    first = time.start;
    DAVIT_TRY(ROCR_CALL(hsa_amd_profiling_get_async_copy_time, event->last->signal, &time));
    last = time.end;
  } else {
    DAVIT_TRY(ROCR_CALL(hsa_system_get_info, HSA_SYSTEM_INFO_TIMESTAMP, &first));
    last = first;
  }
  const auto nanoseconds = [](__uint128_t ticks) {
    return uint64_t(ticks * 1'000'000'000 / driver().ticks_per_second);
  };
  *start = nanoseconds(first);
  *end = nanoseconds(last);
  return {};
}

Status event_release(davit_event *event) {
  delete event;
  return {};
}

Status native_handles(davit_device *device, davit_queue *queue, davit_native_handles *handles) {
  hsa_queue_t *exposed = nullptr;
  if (queue)
    exposed = DAVIT_UNWRAP(queue->expose());
  fill_sized(handles,
             {.device = reinterpret_cast<void *>(device->gpu.agent.handle), .queue = exposed});
  return {};
}

} // namespace davit::amdgpu
