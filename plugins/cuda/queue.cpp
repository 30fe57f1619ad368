// Any call that adds to a stream blocks while the driver's queue is full, so all count as waits.
#include "plugins/cuda/queue.h"

#include <utility>

namespace davit::cuda {
namespace {

/// A launch takes the host twice as long as a copy does, so more would lose what these gain.
constexpr uint32_t kKernelDownloads = 2;

template <class Enqueue>
Status record_around(const davit_queue &queue, const davit_event &event, Enqueue enqueue) {
  if (event.start)
    DAVIT_TRY(CU_CALL(WAITS, cuEventRecord, event.start, queue.stream));
  DAVIT_TRY(enqueue());
  return CU_CALL(WAITS, cuEventRecord, event.end, queue.stream);
}

template <class Enqueue> Status submit(davit_queue &queue, davit_event **done, Enqueue enqueue) {
  queue.ends_with_flag = queue.ends_with_kernel = false;
  DAVIT_TRY(queue.replay.interrupt());
  const CurrentContext current(queue.device);
  DAVIT_TRY(current.status());
  if (!done)
    return enqueue();
  davit_event *event = DAVIT_UNWRAP(queue.device.events.take(queue.device, queue.timed));
  Status status = record_around(queue, *event, enqueue);
  if (status.ok())
    *done = event;
  else
    queue.device.events.put_back(event);
  return status;
}

/// The driver must know that timed events are complete once the queue is finished, and it prints
/// only when it is waited for.
bool may_end_with_flag(davit_queue &queue) {
  if (!queue.flag.word)
    queue.flag = queue.device.download_kernel.take_flag();
  return queue.flag.word && !queue.timed && !queue.device.driver_prints;
}

/// The host sees a word that the stream writes sooner than the driver reports the stream's end.
void raise_flag(davit_queue &queue) {
  if (!api.cuStreamWriteValue32 || !may_end_with_flag(queue))
    return;
  const CurrentContext current(queue.device);
  queue.ends_with_flag =
      CU_CODE(WAITS, cuStreamWriteValue32, queue.stream, device_pointer(queue.flag.word),
              ++queue.flag.value, CU_STREAM_WRITE_VALUE_DEFAULT) == CUDA_SUCCESS;
}

Status download_by_kernel(davit_queue &queue, void *to, const void *from, size_t size,
                          davit_event **done) {
  DownloadKernel &kernel = queue.device.download_kernel;
  --queue.kernel_downloads;
  const bool raises_flag =
      size <= DownloadKernel::kLargestFlagged && !done && may_end_with_flag(queue);
  ++queue.flag.value;
  DAVIT_TRY(submit(queue, done, [&] {
    return kernel.launch(queue.stream, to, from, size, raises_flag ? queue.flag : DoneFlag());
  }));
  queue.ends_with_flag = raises_flag;
  return {};
}

/// Without direct access the driver still copies, through the host. Access is not enabled up
/// front, because it makes every allocation slower.
void try_direct_access(davit_device &device, const davit_device &peer) {
  const std::scoped_lock lock(device.peers_mutex);
  if (!device.known_peers.insert(peer.description.id).second)
    return;
  int possible = 0;
  CU_CODE(PROMPT, cuDeviceCanAccessPeer, &possible, device.description.id, peer.description.id);
  if (possible)
    CU_CODE(WAITS, cuCtxEnablePeerAccess, peer.context, 0);
}

} // namespace

Status queue_create(davit_device *device, uint32_t flags, davit_queue **queue) {
  const CurrentContext current(*device);
  DAVIT_TRY(current.status());
  CUstream stream = nullptr;
  // This sometimes waits for a running kernel, so it may be reported but must not end the program.
  DAVIT_TRY(CU_CALL(BUILDS, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING));
  *queue = new davit_queue{*device, stream, (flags & DAVIT_QUEUE_TIMED) != 0};
  return {};
}

Status queue_destroy(davit_queue *queue) {
  queue->device.download_kernel.put_back(queue->flag);
  Status status = queue->replay.drop_graph();
  status.also(CU_CALL(PROMPT, cuStreamDestroy, queue->stream));
  delete queue;
  return status;
}

Status queue_finish(davit_queue *queue) {
  queue->kernel_downloads = 0;
  Status status = queue->replay.interrupt();
  if (std::exchange(queue->ends_with_kernel, false) && status.ok())
    raise_flag(*queue);
  if (std::exchange(queue->ends_with_flag, false) && queue->flag.wait_briefly())
    return status;
  status.also(CU_CALL(WAITS, cuStreamSynchronize, queue->stream));
  return status;
}

Status copy(davit_queue *queue, davit_copy_kind kind, void *to, const void *from, size_t size,
            davit_event **done) {
  DownloadKernel &kernel = queue->device.download_kernel;
  if (kind == DAVIT_COPY_TO_HOST && queue->kernel_downloads > 0 && kernel.suits(to, from, size))
    return download_by_kernel(*queue, to, from, size, done);
  queue->kernel_downloads = 0;
  // The driver tells the direction from the addresses, also for pinned and managed memory.
  return submit(*queue, done, [&] {
    return CU_CALL(WAITS, cuMemcpyAsync, device_pointer(to), device_pointer(from), size,
                   queue->stream);
  });
}

Status copy_to_peer(davit_queue *queue, davit_device *peer, void *to, const void *from,
                    size_t size) {
  return submit(*queue, nullptr, [&] {
    try_direct_access(queue->device, *peer);
    return CU_CALL(WAITS, cuMemcpyPeerAsync, device_pointer(to), peer->context,
                   device_pointer(from), queue->device.context, size, queue->stream);
  });
}

Status copy_block(davit_queue *queue, davit_copy_kind /*kind*/, const davit_block *block) {
  return submit(*queue, nullptr,
                [&] { return queue->device.block_kernel.launch(queue->stream, *block); });
}

Status fill(davit_queue *queue, void *to, uint8_t value, size_t size) {
  return submit(*queue, nullptr, [&] {
    return CU_CALL(WAITS, cuMemsetD8Async, device_pointer(to), value, size, queue->stream);
  });
}

Status launch(davit_queue *queue, davit_kernel *kernel, const davit_launch *launch,
              davit_event **done) {
  queue->kernel_downloads = kKernelDownloads;
  queue->ends_with_flag = false;
  queue->ends_with_kernel = true;
  return done ? submit(*queue, done, [&] { return launch_now(queue->stream, kernel, *launch); })
              : queue->replay.launch(kernel, *launch);
}

Status event_record(davit_queue *queue, davit_event **event) {
  return submit(*queue, event, [] { return Status(); });
}

Status queue_wait_event(davit_queue *queue, davit_event *event) {
  return submit(*queue, nullptr,
                [&] { return CU_CALL(WAITS, cuStreamWaitEvent, queue->stream, event->end, 0); });
}

} // namespace davit::cuda
