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

/// Makes `list`, unless it exists.
Status ensure_list(davit_queue &queue, uint32_t engines, ze_command_list_handle_t &list) {
  if (list)
    return {};
  // Always the group's first engine: further compute engines each get only a share of the GPU.
  ze_command_queue_desc_t description{.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                      .ordinal = engines,
                                      .flags = queue.has_in_order_lists ? kInOrder : 0,
                                      .mode = ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS,
                                      .priority = ZE_COMMAND_QUEUE_PRIORITY_NORMAL};
  const auto create = [&] {
    return ZE_RESULT_OF(PROMPT, zeCommandListCreateImmediate, queue.device->context,
                        queue.device->gpu.handle, &description, &list);
  };
  ze_result_t result = create();
  // The validation layer of an older loader refuses the flag, and so at a queue's first list.
  if (result == ZE_RESULT_ERROR_INVALID_ENUMERATION && queue.has_in_order_lists) {
    queue.has_in_order_lists = false;
    description.flags = 0;
    result = create();
  }
  return to_status("zeCommandListCreateImmediate", result);
}

Result<bool> may_wait_for_kernel(const davit_queue &queue) {
  if (queue.has_open_chain)
    return true;
  for (const EventUse &earlier : queue.frontier) {
    int finished = 1;
    if (!earlier.get()->ends_transfer)
      DAVIT_TRY(event_query(earlier.get(), &finished));
    if (!finished)
      return true;
  }
  return false;
}

/// The list for a copy that crosses a bus. On the copy engine it overlaps other queues' kernels.
/// But all queues share that engine, and a copy that waits there holds up those behind it.
Result<ze_command_list_handle_t> transfer_list(davit_queue &queue) {
  const std::optional<uint32_t> engines = queue.device->gpu.copy_engines;
  if (!engines || DAVIT_UNWRAP(may_wait_for_kernel(queue)))
    return queue.compute_list;
  DAVIT_TRY(ensure_list(queue, *engines, queue.copy_list));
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

/// Whether a command closes the chain, with an event for the host and for other lists.
enum class Chain : uint8_t { GoesOn, Ends };

/// `append` takes the last three arguments of a zeCommandListAppend function: the event to signal,
/// and the count and list of those to wait for. Those functions count as waiting, because the
/// driver may block in them until earlier work ends.
template <class Append>
Status append_command(davit_queue &queue, ze_command_list_handle_t list, Chain chain,
                      davit_event **done, Append append) {
  DAVIT_TRY(recycle_events(queue));
  std::optional<EventUse> signal;
  if (chain == Chain::Ends)
    signal = DAVIT_UNWRAP(queue.events->take());
  else if (!queue.has_in_order_lists)
    signal = DAVIT_UNWRAP(queue.device->ordering_events.take());
  std::vector<ze_event_handle_t> &waits = queue.wait_list;
  waits.clear();
  for (const EventUse &earlier : queue.frontier)
    waits.push_back(earlier.get()->handle);
  DAVIT_TRY(append(signal ? signal->get()->handle : nullptr, static_cast<uint32_t>(waits.size()),
                   waits.empty() ? nullptr : waits.data()));

  std::ranges::move(queue.frontier, std::back_inserter(queue.chain_uses));
  queue.frontier.clear();
  queue.has_open_chain = chain == Chain::GoesOn;
  if (!signal)
    return {};
  signal->get()->ends_transfer = list == queue.copy_list;
  queue.frontier.push_back(*signal);
  if (chain == Chain::GoesOn)
    return {};
  queue.chain_uses.push_back(*signal);
  for (EventUse &use : queue.chain_uses)
    queue.in_use.push_back({std::move(use), signal->get()});
  queue.chain_uses.clear();
  if (done)
    *done = signal->share();
  return {};
}

/// A command that does nothing, and so closes the chain and joins the frontier into one event.
Status submit_marker(davit_queue &queue, davit_event **done) {
  return append_command(queue, queue.compute_list, Chain::Ends, done, [&](auto... events) {
    return ZE_CALL_THAT(WAITS, zeCommandListAppendBarrier, queue.compute_list, events...);
  });
}

Status close_chain(davit_queue &queue) {
  return queue.has_open_chain ? submit_marker(queue, nullptr) : Status();
}

/// Adds one command at the end of the queue.
template <class Append>
Status submit(davit_queue &queue, ze_command_list_handle_t list, Chain chain, davit_event **done,
              Append append) {
  if (list != queue.compute_list)
    DAVIT_TRY(close_chain(queue));
  // The first command of an idle queue is often its only one, which then needs no marker.
  const bool is_idle = queue.frontier.empty() && !queue.has_open_chain;
  if (done || is_idle || list != queue.compute_list ||
      queue.chain_uses.size() >= kUsesBeforeRecycling)
    chain = Chain::Ends;
  return append_command(queue, list, chain, done, append);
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

Status submit_copy(davit_queue &queue, ze_command_list_handle_t list, Chain chain, void *to,
                   const void *from, size_t size, davit_event **done) {
  if (size == 0)
    return done ? submit_marker(queue, done) : Status();
  return submit(queue, list, chain, done, [&](auto... events) {
    return ZE_CALL_THAT(WAITS, zeCommandListAppendMemoryCopy, list, to, from, size, events...);
  });
}

/// The host usually waits next for what it downloads.
Chain chain_after(davit_copy_kind kind) {
  return kind == DAVIT_COPY_TO_HOST ? Chain::Ends : Chain::GoesOn;
}

} // namespace

Status queue_create(davit_device *device, uint32_t flags, davit_queue **queue) {
  EventPool &events = flags & DAVIT_QUEUE_TIMED ? device->timed_events : device->plain_events;
  davit_queue made{
      .device = device, .events = &events, .has_in_order_lists = device->gpu.has_in_order_lists()};
  DAVIT_TRY(ensure_list(made, device->gpu.compute_engines, made.compute_list));
  *queue = new davit_queue(std::move(made));
  return {};
}

Status queue_destroy(davit_queue *queue) {
  Status status = api.is_gone() ? Status() : queue_finish(queue);
  status.also(ZE_RELEASE(zeCommandListDestroy, queue->migrating_list));
  status.also(ZE_RELEASE(zeCommandListDestroy, queue->copy_list));
  status.also(ZE_RELEASE(zeCommandListDestroy, queue->compute_list));
  delete queue;
  return status;
}

Status queue_finish(davit_queue *queue) {
  DAVIT_TRY(join_foreign_commands(*queue));
  DAVIT_TRY(close_chain(*queue));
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
  if (queue->has_open_chain || queue->frontier.size() != 1)
    return submit_marker(*queue, event);
  *event = queue->frontier.front().share();
  return {};
}

Status copy(davit_queue *queue, davit_copy_kind kind, void *to, const void *from, size_t size,
            davit_event **done) {
  // Within the device's memory, the compute units have far more bandwidth than a copy engine.
  ze_command_list_handle_t list =
      kind == DAVIT_COPY_ON_DEVICE ? queue->compute_list : DAVIT_UNWRAP(transfer_list(*queue));
  return submit_copy(*queue, list, chain_after(kind), to, from, size, done);
}

Status copy_to_peer(davit_queue *queue, davit_device *peer, void *to, const void *from,
                    size_t size) {
  ze_bool_t reachable = 0;
  if (peer->context == queue->device->context)
    DAVIT_TRY(
        ZE_CALL(zeDeviceCanAccessPeer, queue->device->gpu.handle, peer->gpu.handle, &reachable));
  if (!reachable)
    return failure(DAVIT_ERROR_UNSUPPORTED, "the two devices cannot reach each other's memory");
  return submit_copy(*queue, DAVIT_UNWRAP(transfer_list(*queue)), Chain::Ends, to, from, size,
                     nullptr);
}

// On the compute units, since a copy engine is slow for short rows. A region's offsets have 32
// bits.
Status copy_block(davit_queue *queue, davit_copy_kind kind, const davit_block *block) {
  const size_t row_stride = std::max(block->to_row_stride, block->from_row_stride);
  const size_t plane_stride = std::max(block->to_plane_stride, block->from_plane_stride);
  if (std::max(block->rows * row_stride, block->planes * plane_stride) > UINT32_MAX)
    return failure(DAVIT_ERROR_UNSUPPORTED, "the block is too large for one region");
  const bool is_flat = block->planes == 1;
  const ze_copy_region_t region{.width = uint32_t(block->row_bytes),
                                .height = uint32_t(block->rows),
                                .depth = is_flat ? 0 : uint32_t(block->planes)};
  return submit(*queue, queue->compute_list, chain_after(kind), nullptr, [&](auto... events) {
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
  return submit(*queue, queue->compute_list, Chain::GoesOn, nullptr, [&](auto... events) {
    return ZE_CALL_THAT(WAITS, zeCommandListAppendMemoryFill, queue->compute_list, to,
                        &kPatterns[value], sizeof value, size, events...);
  });
}

Status launch(davit_queue *queue, davit_kernel *kernel, const davit_launch *launch,
              davit_event **done) {
  const davit_device &device = *queue->device;
  const AllocationLedger &allocations = device.gpu.driver->allocations;
  if (device.flags & DAVIT_DEVICE_NO_HOST_ATOMICS)
    DAVIT_TRY(allocations.check_atomics(kernel->address_use, *launch));
  const bool migrates = (device.flags & DAVIT_DEVICE_MIGRATES_WHOLE) &&
                        allocations.may_reach_shared_memory(kernel->address_use, *launch);
  ze_command_list_handle_t &list = migrates ? queue->migrating_list : queue->compute_list;
  DAVIT_TRY(ensure_list(*queue, device.gpu.compute_engines, list));

  const ze_group_count_t groups{launch->groups[0], launch->groups[1], launch->groups[2]};
  return submit(*queue, list, Chain::GoesOn, done, [&](auto... events) -> Status {
    const std::lock_guard lock(kernel->mutex);
    ze_kernel_handle_t object = DAVIT_UNWRAP(prepare_launch(*kernel, *launch, migrates));
    return ZE_CALL_THAT(WAITS, zeCommandListAppendLaunchKernel, list, object, &groups, events...);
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
