#include "plugins/level_zero/queue.h"

#include "common/plugin_sdk/sized.h"
#include "plugins/level_zero/devices.h"
#include "plugins/level_zero/module.h"

#include <algorithm>

namespace davit::level_zero {
namespace {

/// A queue that is never finished recycles its events once it holds this many uses of them.
constexpr size_t kUsesBeforeRecycling = 64;
/// Past this the host waits for the device, so that a queue's memory is bounded.
constexpr size_t kMostUses = 16384;
constexpr size_t kMostWaits = 16;

Result<ze_command_list_handle_t> create_list(const davit_device &device, uint32_t engines) {
  // Always the group's first engine: further compute engines each get only a share of the GPU.
  const ze_command_queue_desc_t description{.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                            .ordinal = engines,
                                            .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
                                            .priority = ZE_COMMAND_QUEUE_PRIORITY_NORMAL};
  ze_command_list_handle_t list = nullptr;
  DAVIT_TRY(ZE_CALL(zeCommandListCreateImmediate, device.context, device.gpu.handle, &description,
                    &list));
  return list;
}

/// The list for copies that cross a bus, so that they overlap other queues' kernels.
Result<ze_command_list_handle_t> transfer_list(davit_queue &queue) {
  const std::optional<uint32_t> engines = queue.device->gpu.copy_engines;
  if (!engines)
    return queue.compute_list;
  if (!queue.copy_list)
    queue.copy_list = DAVIT_UNWRAP(create_list(*queue.device, *engines));
  return queue.copy_list;
}

Status recycle_events(davit_queue &queue) {
  while (queue.in_use.size() > kUsesBeforeRecycling) {
    davit_event *oldest = queue.in_use.front().until;
    int finished = 1;
    DAVIT_TRY(queue.in_use.size() > kMostUses ? event_wait(oldest)
                                              : event_query(oldest, &finished));
    if (!finished)
      break;
    while (!queue.in_use.empty() && queue.in_use.front().until == oldest)
      queue.in_use.pop_front();
  }
  return {};
}

/// Adds one command at the end of the queue. `append` takes the last three arguments of a
/// zeCommandListAppend function: the event to signal, and the count and list of those to wait for.
/// Those functions count as waiting, because the driver may block in them until earlier work ends.
template <class Append> Status submit(davit_queue &queue, davit_event **done, Append append) {
  DAVIT_TRY(recycle_events(queue));
  EventUse signal = DAVIT_UNWRAP(queue.events->take());
  std::vector<ze_event_handle_t> &waits = queue.wait_list;
  waits.clear();
  for (const EventUse &earlier : queue.frontier)
    waits.push_back(earlier.get()->handle);
  DAVIT_TRY(append(signal.get()->handle, static_cast<uint32_t>(waits.size()),
                   waits.empty() ? nullptr : waits.data()));

  for (EventUse &earlier : queue.frontier)
    queue.in_use.push_back({std::move(earlier), signal.get()});
  queue.in_use.push_back({signal, signal.get()});
  if (done)
    *done = signal.share();
  queue.frontier.clear();
  queue.frontier.push_back(std::move(signal));
  return {};
}

/// A command that does nothing, and so joins the frontier into one event.
Status submit_marker(davit_queue &queue, davit_event **done) {
  return submit(queue, done, [&](auto... events) {
    return ZE_CALL_THAT(WAITS, zeCommandListAppendBarrier, queue.compute_list, events...);
  });
}

/// Makes the frontier cover what the program appended: a barrier that names no event waits for
/// everything before it in its list, and holds back everything after it.
Status join_foreign_commands(davit_queue &queue) {
  if (!queue.is_lent)
    return {};
  DAVIT_TRY(
      ZE_CALL_THAT(WAITS, zeCommandListAppendBarrier, queue.compute_list, nullptr, 0U, nullptr));
  return submit_marker(queue, nullptr);
}

Status submit_copy(davit_queue &queue, ze_command_list_handle_t list, void *to, const void *from,
                   size_t size, davit_event **done) {
  if (size == 0)
    return done ? submit_marker(queue, done) : Status();
  return submit(queue, done, [&](auto... events) {
    return ZE_CALL_THAT(WAITS, zeCommandListAppendMemoryCopy, list, to, from, size, events...);
  });
}

} // namespace

Status queue_create(davit_device *device, uint32_t flags, davit_queue **queue) {
  ze_command_list_handle_t list = DAVIT_UNWRAP(create_list(*device, device->gpu.compute_engines));
  EventPool &events = flags & DAVIT_QUEUE_TIMED ? device->timed_events : device->plain_events;
  *queue = new davit_queue{.device = device, .events = &events, .compute_list = list};
  return {};
}

Status queue_destroy(davit_queue *queue) {
  Status status = api.is_gone() ? Status() : queue_finish(queue);
  status.also(ZE_RELEASE(zeCommandListDestroy, queue->copy_list));
  status.also(ZE_RELEASE(zeCommandListDestroy, queue->compute_list));
  delete queue;
  return status;
}

Status queue_finish(davit_queue *queue) {
  DAVIT_TRY(join_foreign_commands(*queue));
  for (const EventUse &last : queue->frontier)
    DAVIT_TRY(event_wait(last.get()));
  queue->frontier.clear();
  queue->in_use.clear();
  return {};
}

Status queue_wait_event(davit_queue *queue, davit_event *event) {
  if (std::ranges::count(queue->frontier, event, &EventUse::get) > 0)
    return {};
  if (queue->frontier.size() == kMostWaits)
    DAVIT_TRY(submit_marker(*queue, nullptr));
  queue->frontier.emplace_back(event);
  return join_foreign_commands(*queue);
}

Status event_record(davit_queue *queue, davit_event **event) {
  DAVIT_TRY(join_foreign_commands(*queue));
  if (queue->frontier.size() != 1)
    return submit_marker(*queue, event);
  *event = queue->frontier.front().share();
  return {};
}

Status copy(davit_queue *queue, davit_copy_kind kind, void *to, const void *from, size_t size,
            davit_event **done) {
  // Within the device's memory, the compute units have far more bandwidth than a copy engine.
  ze_command_list_handle_t list =
      kind == DAVIT_COPY_ON_DEVICE ? queue->compute_list : DAVIT_UNWRAP(transfer_list(*queue));
  return submit_copy(*queue, list, to, from, size, done);
}

Status copy_to_peer(davit_queue *queue, davit_device *peer, void *to, const void *from,
                    size_t size) {
  ze_bool_t reachable = 0;
  if (peer->context == queue->device->context)
    DAVIT_TRY(
        ZE_CALL(zeDeviceCanAccessPeer, queue->device->gpu.handle, peer->gpu.handle, &reachable));
  if (!reachable)
    return failure(DAVIT_ERROR_UNSUPPORTED, "the two devices cannot reach each other's memory");
  return submit_copy(*queue, DAVIT_UNWRAP(transfer_list(*queue)), to, from, size, nullptr);
}

// On the compute units, since a copy engine is slow for short rows. A region's offsets have 32
// bits.
Status copy_block(davit_queue *queue, davit_copy_kind /*kind*/, const davit_block *block) {
  const size_t row_stride = std::max(block->to_row_stride, block->from_row_stride);
  const size_t plane_stride = std::max(block->to_plane_stride, block->from_plane_stride);
  if (std::max(block->rows * row_stride, block->planes * plane_stride) > UINT32_MAX)
    return failure(DAVIT_ERROR_UNSUPPORTED, "the block is too large for one region");
  const bool is_flat = block->planes == 1;
  const ze_copy_region_t region{.width = uint32_t(block->row_bytes),
                                .height = uint32_t(block->rows),
                                .depth = is_flat ? 0 : uint32_t(block->planes)};
  return submit(*queue, nullptr, [&](auto... events) {
    return ZE_CALL_THAT(WAITS, zeCommandListAppendMemoryCopyRegion, queue->compute_list, block->to,
                        &region, uint32_t(block->to_row_stride),
                        is_flat ? 0 : uint32_t(block->to_plane_stride), block->from, &region,
                        uint32_t(block->from_row_stride),
                        is_flat ? 0 : uint32_t(block->from_plane_stride), events...);
  });
}

Status fill(davit_queue *queue, void *to, uint8_t value, size_t size) {
  if (size == 0)
    return {};
  // The specification does not say when the pattern is read, so it has to outlive the call.
  static constexpr auto kPatterns = [] {
    std::array<uint8_t, 256> patterns{};
    for (size_t pattern = 0; pattern < patterns.size(); ++pattern)
      patterns[pattern] = static_cast<uint8_t>(pattern);
    return patterns;
  }();
  return submit(*queue, nullptr, [&](auto... events) {
    return ZE_CALL_THAT(WAITS, zeCommandListAppendMemoryFill, queue->compute_list, to,
                        &kPatterns[value], sizeof value, size, events...);
  });
}

Status launch(davit_queue *queue, davit_kernel *kernel, const davit_launch *launch,
              davit_event **done) {
  const ze_group_count_t groups{launch->groups[0], launch->groups[1], launch->groups[2]};
  return submit(*queue, done, [&](auto... events) {
    const std::lock_guard lock(kernel->mutex);
    DAVIT_TRY(prepare_launch(*kernel, *launch));
    return ZE_CALL_THAT(WAITS, zeCommandListAppendLaunchKernel, queue->compute_list, kernel->handle,
                        &groups, events...);
  });
}

Status native_handles(davit_device *device, davit_queue *queue, davit_native_handles *handles) {
  if (queue) {
    queue->is_lent = true;
    DAVIT_TRY(join_foreign_commands(*queue));
  }
  const davit_native_handles known{.platform = device->gpu.driver->handle,
                                   .device = device->gpu.handle,
                                   .context = device->context,
                                   .queue = queue ? queue->compute_list : nullptr};
  fill_sized(handles, known);
  return {};
}

} // namespace davit::level_zero
