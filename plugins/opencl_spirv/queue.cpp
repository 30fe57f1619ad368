#include "plugins/opencl_spirv/queue.h"

#include "common/support/block.h"
#include "plugins/opencl_spirv/module.h"

#include <array>
#include <cstring>

namespace davit::opencl {
namespace {

/// Up to this size, a copy takes less time than waking a CPU driver's thread for it.
constexpr size_t kLargestDirectCopy = size_t{64} << 10;

/// Stands for the event of a queue that has no work.
davit_event *nothing_to_await() {
  static constinit char mark = 0;
  return reinterpret_cast<davit_event *>(&mark);
}

bool is_hosts_memory(const Description &device) {
  return (device.info.flags & DAVIT_DEVICE_CPU) && (device.svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER);
}

bool is_idle_cpu(const davit_queue &queue) {
  return !queue.last_command && is_hosts_memory(queue.device.description);
}

/// Null if there is nothing to await.
cl_event native(davit_event *event) {
  return event == nothing_to_await() ? nullptr : reinterpret_cast<cl_event>(event);
}

Status release(cl_event event) { return event ? CL_CALL(PROMPT, clReleaseEvent, event) : Status(); }

/// Without this, polling an event, or waiting for it in another queue, may never end.
Status flush_queue_of(cl_event event) {
  cl_command_queue queue = nullptr;
  DAVIT_TRY(CL_CALL(PROMPT, clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE, sizeof(cl_command_queue),
                    static_cast<void *>(&queue), nullptr));
  return CL_CALL(WAITS, clFlush, queue);
}

Status share_last_command(const davit_queue &queue, davit_event **event) {
  // Only the event can show whether uploads have started, and NVIDIA's flush takes 1.5 us.
  if (!queue.has_only_uploads || queue.device.description.sm == 0)
    DAVIT_TRY(CL_CALL(WAITS, clFlush, queue.handle));
  DAVIT_TRY(CL_CALL(PROMPT, clRetainEvent, queue.last_command));
  *event = reinterpret_cast<davit_event *>(queue.last_command);
  return {};
}

/// Calls `enqueue` with the place for its event, or null if none is needed.
template <class Enqueue>
Status submit(davit_queue &queue, davit_event **done, Enqueue enqueue, bool is_upload = false) {
  queue.has_only_uploads &= is_upload;
  // NVIDIA's clFinish does report failures, and its events add half to the cost of a launch.
  // That of an upload costs less than the marker which would often follow.
  const bool has_event = done || is_upload || queue.device.description.sm == 0;
  cl_event event = nullptr;
  DAVIT_TRY(enqueue(has_event ? &event : nullptr));
  DAVIT_TRY(release(std::exchange(queue.last_command, event)));
  return done ? share_last_command(queue, done) : Status();
}

Status enqueue_marker(davit_queue &queue, davit_event **event) {
  return submit(queue, event, [&](cl_event *marker) {
    return CL_CALL(WAITS, clEnqueueMarkerWithWaitList, queue.handle, 0, nullptr, marker);
  });
}

/// Sets `state` to CL_COMPLETE or above. A command that failed gives its error.
Status read_state(cl_event event, cl_int &state) {
  DAVIT_TRY(CL_CALL(PROMPT, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state,
                    &state, nullptr));
  const cl_int code = std::exchange(state, std::max(state, CL_COMPLETE));
  return code < CL_COMPLETE ? error_of("clGetEventInfo", code).within("queued work failed")
                            : Status();
}

Status set_arguments(davit_kernel &kernel, const davit_launch &launch) {
  // The driver would fill the gap with an earlier launch's arguments.
  if (launch.argument_count < kernel.arguments.size())
    return error_of("clSetKernelArg", CL_INVALID_KERNEL_ARGS);
  for (cl_uint i = 0; i < launch.argument_count; ++i) {
    const void *value = launch.arguments[i];
    size_t size = launch.argument_sizes[i];
    std::optional<uint64_t> word;
    if (!value)
      size = std::max<size_t>(size, 1); // OpenCL refuses empty group memory.
    else if (size == sizeof(uint64_t))
      std::memcpy(&word.emplace(), value, size);
    if (word && i < kernel.arguments.size() && word == kernel.arguments[i])
      continue;
    DAVIT_TRY(CL_CALL(PROMPT, clSetKernelArg, kernel.handle, i, size, value));
    (i < kernel.arguments.size() ? kernel.arguments[i] : kernel.arguments.emplace_back()) = word;
  }
  return {};
}

Status profiled_time(davit_event *event, cl_profiling_info moment, uint64_t *time) {
  return CL_CALL(PROMPT, clGetEventProfilingInfo, native(event), moment, sizeof *time, time,
                 nullptr);
}

} // namespace

Status queue_create(davit_device *device, uint32_t flags, davit_queue **queue) {
  constexpr std::array<cl_queue_properties, 3> kTimed = {CL_QUEUE_PROPERTIES,
                                                         CL_QUEUE_PROFILING_ENABLE, 0};
  cl_command_queue handle = nullptr;
  DAVIT_TRY(CL_CREATE(handle, PROMPT, clCreateCommandQueueWithProperties, device->context,
                      device->description.id, flags & DAVIT_QUEUE_TIMED ? kTimed.data() : nullptr));
  *queue = new davit_queue{*device, handle};
  return {};
}

Status queue_destroy(davit_queue *queue) {
  Status status = release(queue->last_command);
  status.also(CL_CALL(PROMPT, clReleaseCommandQueue, queue->handle));
  delete queue;
  return status;
}

Status queue_finish(davit_queue *queue) {
  queue->has_only_uploads = true;
  Status status = CL_CALL(WAITS, clFinish, queue->handle);
  if (cl_int state = CL_COMPLETE; queue->last_command)
    status.also(read_state(queue->last_command, state));
  status.also(release(std::exchange(queue->last_command, nullptr)));
  return status;
}

Status copy(davit_queue *queue, davit_copy_kind kind, void *to, const void *from, size_t size,
            davit_event **done) {
  if (size == 0)
    return done ? enqueue_marker(*queue, done) : Status();
  if (!done && size <= kLargestDirectCopy && is_idle_cpu(*queue)) {
    std::memmove(to, from, size);
    return {};
  }
  return submit(
      *queue, done,
      [&](cl_event *event) {
        return queue->device.memory.copy(queue->handle, to, from, size, event);
      },
      kind == DAVIT_COPY_TO_DEVICE);
}

// OpenCL has rectangles only for buffers. But a CPU's memory is the host's.
Status copy_block(davit_queue *queue, davit_copy_kind /*kind*/, const davit_block *block) {
  if (!is_hosts_memory(queue->device.description))
    return failure(DAVIT_ERROR_UNSUPPORTED, "OpenCL cannot copy a block of this memory");
  DAVIT_TRY(queue_finish(queue));
  copy_block_on_host(*block);
  return {};
}

Status fill(davit_queue *queue, void *to, uint8_t value, size_t size) {
  if (size == 0)
    return {};
  return submit(*queue, nullptr, [&](cl_event *event) {
    return queue->device.memory.fill(queue->handle, to, value, size, event);
  });
}

Status launch(davit_queue *queue, davit_kernel *kernel, const davit_launch *launch,
              davit_event **done) {
  if (launch->dynamic_group_memory_bytes != 0 && queue->device.description.sm != 0)
    return failure(DAVIT_ERROR_UNSUPPORTED, "NVIDIA's OpenCL cannot give a kernel dynamic team "
                                            "memory; run with DAVIT_DEVICES=cuda");
  std::array<size_t, 3> group_size{};
  std::array<size_t, 3> global_size{};
  for (size_t i = 0; i < 3; ++i) {
    group_size[i] = launch->group_size[i];
    global_size[i] = group_size[i] * launch->groups[i];
  }
  return submit(*queue, done, [&](cl_event *event) -> Status {
    const std::scoped_lock lock(kernel->mutex);
    DAVIT_TRY(set_arguments(*kernel, *launch));
    const auto allocations = DAVIT_UNWRAP(queue->device.memory.declare_to(*kernel, *launch));
    // This blocks when the driver's queue is full.
    return CL_CALL(WAITS, clEnqueueNDRangeKernel, queue->handle, kernel->handle, 3, nullptr,
                   global_size.data(), group_size.data(), 0, nullptr, event);
  });
}

Status event_record(davit_queue *queue, davit_event **event) {
  if (queue->last_command)
    return share_last_command(*queue, event);
  if (!is_idle_cpu(*queue))
    return enqueue_marker(*queue, event);
  *event = nothing_to_await();
  return {};
}

Status queue_wait_event(davit_queue *queue, davit_event *event) {
  cl_event awaited = native(event);
  if (!awaited)
    return {};
  if (queue->device.description.sm != 0)
    DAVIT_TRY(flush_queue_of(awaited));
  return submit(*queue, nullptr, [&](cl_event *barrier) {
    return CL_CALL(WAITS, clEnqueueBarrierWithWaitList, queue->handle, 1, &awaited, barrier);
  });
}

Status event_query(davit_event *event, int *finished) {
  cl_int state = CL_COMPLETE;
  Status status = native(event) ? read_state(native(event), state) : Status();
  *finished = state == CL_COMPLETE;
  if (state == CL_QUEUED)
    status.also(flush_queue_of(native(event)));
  // Reading the state is no synchronisation point, so the results might not be visible yet.
  return *finished && status.ok() ? event_wait(event) : std::move(status);
}

Status event_wait(davit_event *event) {
  cl_event awaited = native(event);
  return awaited ? CL_CALL(WAITS, clWaitForEvents, 1, &awaited) : Status();
}

Status event_times(davit_event *event, uint64_t *start, uint64_t *end) {
  DAVIT_TRY(profiled_time(event, CL_PROFILING_COMMAND_START, start));
  return profiled_time(event, CL_PROFILING_COMMAND_END, end);
}

Status event_release(davit_event *event) { return release(native(event)); }

} // namespace davit::opencl
