#include "plugins/host/queue.h"

#include <algorithm>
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

template <class Work> Status perform(const davit_queue &queue, davit_event **done, Work work) {
  const bool timed = done && queue.timed;
  const uint64_t start = timed ? now() : 0;
  work();
  if (done)
    *done = timed ? new davit_event{start, now()} : &untimed_event;
  return {};
}

constexpr uint32_t kInRegisters = 6;
constexpr uint32_t kFewArguments = 16;
constexpr uint32_t kMaxArguments = 4096;

/// The x86-64 ABI puts a large struct on the stack exactly where integer arguments after the sixth
/// go, and a function ignores arguments beyond its own. So one signature fits every kernel.
template <uint32_t Capacity>
[[gnu::noinline]] __attribute__((no_sanitize("undefined"))) void call(davit_kernel *kernel,
                                                                      const davit_launch &launch) {
  uint64_t first[kInRegisters] = {};
  struct Rest {
    uint64_t words[Capacity - kInRegisters];
  } rest;
  for (uint32_t i = 0; i < launch.argument_count; ++i)
    std::memcpy(i < kInRegisters ? &first[i] : &rest.words[i - kInRegisters], launch.arguments[i],
                sizeof(uint64_t));
  using Function = void(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, Rest);
  reinterpret_cast<Function *>(kernel)(first[0], first[1], first[2], first[3], first[4], first[5],
                                       rest);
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
  return perform(*queue, done, [&] { std::memmove(to, from, size); });
}

Status copy_to_peer(davit_queue *queue, davit_device * /*peer*/, void *to, const void *from,
                    size_t size) {
  return copy(queue, DAVIT_COPY_ON_DEVICE, to, from, size, nullptr);
}

Status fill(davit_queue * /*queue*/, void *to, uint8_t value, size_t size) {
  std::memset(to, value, size);
  return {};
}

Status launch(davit_queue *queue, davit_kernel *kernel, const davit_launch *launch,
              davit_event **done) {
  const uint32_t count = launch->argument_count;
  if (count > kMaxArguments)
    return failure(DAVIT_ERROR_UNSUPPORTED,
                   "the region uses %u variables, and the host device takes %u; gather some of "
                   "them in a struct",
                   count, kMaxArguments);
  if (std::any_of(launch->argument_sizes, launch->argument_sizes + count,
                  [](size_t size) { return size != sizeof(uint64_t); }))
    return failure(DAVIT_ERROR_UNSUPPORTED, "each argument of a host kernel must have 8 bytes");
  return perform(*queue, done, [&] {
    if (count <= kFewArguments)
      call<kFewArguments>(kernel, *launch);
    else
      call<kMaxArguments>(kernel, *launch);
  });
}

Status event_record(davit_queue *queue, davit_event **event) {
  return perform(*queue, event, [] {});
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
