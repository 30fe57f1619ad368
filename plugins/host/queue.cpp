#include "plugins/host/queue.h"

#include "common/support/block.h"
#include "plugins/host/call.h"

#include <chrono>
#include <cstring>

struct davit_queue {
  bool timed;
};

struct davit_event {
  uint64_t start;
  uint64_t end;
};

namespace davit::host_plugin {
namespace {

/// Stands for every event that has no times, which then costs no allocation.
constinit davit_event untimed_event{};

uint64_t now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

template <class Work> void perform(const davit_queue &queue, davit_event **done, Work work) {
  const bool timed = done && queue.timed;
  const uint64_t start = timed ? now() : 0;
  work();
  if (done)
    *done = timed ? new davit_event{start, now()} : &untimed_event;
}

} // namespace

Status queue_create(davit_device * /*device*/, uint32_t flags, davit_queue **queue) {
  *queue = new davit_queue{.timed = (flags & DAVIT_QUEUE_TIMED) != 0};
  return {};
}

Status queue_destroy(davit_queue *queue) {
  delete queue;
  return {};
}

Status copy(davit_queue *queue, davit_copy_kind /*kind*/, void *to, const void *from, size_t size,
            davit_event **done) {
  perform(*queue, done, [&] { std::memmove(to, from, size); });
  return {};
}

Status copy_to_peer(davit_queue *queue, davit_device * /*peer*/, void *to, const void *from,
                    size_t size) {
  return copy(queue, DAVIT_COPY_ON_DEVICE, to, from, size, nullptr);
}

Status copy_block(davit_queue * /*queue*/, davit_copy_kind /*kind*/, const davit_block *block) {
  copy_block_on_host(*block);
  return {};
}

Status fill(davit_queue * /*queue*/, void *to, uint8_t value, size_t size) {
  std::memset(to, value, size);
  return {};
}

Status launch(davit_queue *queue, davit_kernel *kernel, const davit_launch *launch,
              davit_event **done) {
  Status status;
  perform(*queue, done, [&] { status = call_kernel(*kernel, *launch); });
  if (done && !status.ok())
    status.also(event_release(*done));
  return status;
}

Status event_record(davit_queue *queue, davit_event **event) {
  perform(*queue, event, [] {});
  return {};
}

Status event_query(davit_event * /*event*/, int *finished) {
  *finished = 1;
  return {};
}

Status event_times(davit_event *event, uint64_t *start, uint64_t *end) {
  if (event == &untimed_event)
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "the event's queue was not made with DAVIT_QUEUE_TIMED");
  *start = event->start;
  *end = event->end;
  return {};
}

Status event_release(davit_event *event) {
  if (event != &untimed_event)
    delete event;
  return {};
}

} // namespace davit::host_plugin
