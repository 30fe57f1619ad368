// Davit's queues. HSA has nothing that orders kernels with copies, so each operation gets a signal,
// and waits for the one before it: a kernel on the GPU, and a copy as held_copies.h says.
#pragma once

#include "plugins/amdgpu/devices.h"

#include <functional>

/// An event is only references to signals. No queue is ever locked or read on its behalf.
struct davit_event {
  enum class Kind : uint8_t { Marker, Kernel, Copy };

  davit_device &device;
  Kind kind;
  /// A staged copy is several operations. Both are null if there was nothing to wait for.
  davit::amdgpu::CompletionRef first;
  davit::amdgpu::CompletionRef last;
};

struct davit_queue {
  using Block = davit::amdgpu::BlockPool::Block;
  using CompletionRef = davit::amdgpu::CompletionRef;
  using HardwareQueue = davit::amdgpu::HardwareQueue;
  using Status = davit::Status;

  explicit davit_queue(davit_device &device) : device(device) {}

  /// Where the next packet should go.
  davit::Result<HardwareQueue *> hardware_queue();
  /// `arguments` and `staged` go back to their pools when the operation has finished.
  Status submit_kernel(HardwareQueue &hardware, const hsa_kernel_dispatch_packet_t &dispatch,
                       const char *kernel, Block arguments, bool has_event);
  Status submit_copy(void *to, hsa_agent_t to_agent, const void *from, hsa_agent_t from_agent,
                     size_t size, Block staged = {});
  /// `enqueue` takes the last three arguments of ROCr's copy of a rectangle. Its caller must
  /// learn whether ROCr takes it, so it is not held: this blocks instead.
  using Enqueue = std::function<Status(uint32_t, const hsa_signal_t *, hsa_signal_t)>;
  Status submit_rectangle(hsa_amd_copy_direction_t direction, const Enqueue &enqueue);
  /// Makes `latest` stand for everything so far, foreign packets and awaited events included,
  /// and for its writes being visible outside the GPU.
  Status mark();
  /// The last operation, or null if all are known to have finished.
  CompletionRef latest() const { return pending_.empty() ? nullptr : pending_.back().done; }

  void wait_for_event(const davit_event &event);
  Status finish();
  /// Gives the queue a hardware queue of its own, into which the program may put packets too.
  davit::Result<hsa_queue_t *> expose();
  Status destroy();

  davit_device &device;

private:
  /// Copies with equal routes go to the same engine. A packet's is all zero.
  using Route = std::pair<uint64_t, uint64_t>;

  struct Operation {
    CompletionRef done;
    std::vector<CompletionRef> after;
    Block memory;
    HardwareQueue *hardware; ///< Null for a copy.
    Route route{};
  };

  davit::Result<Operation> prepare(HardwareQueue *hardware, Block memory);
  void commit(Operation operation);
  Status make_room();
  Status wait_until_empty();

  std::deque<Operation> pending_;
  size_t bytes_held_ = 0;
  std::vector<CompletionRef> awaited_; ///< Events that the next operation must wait for.
  HardwareQueue *exposed_ = nullptr;
  bool is_in_run_ = false;    ///< The last operation is a kernel, and nothing has marked its end.
  bool holds_writes_ = false; ///< That kernel leaves its writes in the GPU's cache.
};

namespace davit::amdgpu {

Status queue_create(davit_device *device, uint32_t flags, davit_queue **queue);
Status queue_destroy(davit_queue *queue);
Status queue_finish(davit_queue *queue);

Status event_record(davit_queue *queue, davit_event **event);
Status queue_wait_event(davit_queue *queue, davit_event *event);
Status event_query(davit_event *event, int *finished);
Status event_wait(davit_event *event);
Status event_times(davit_event *event, uint64_t *start, uint64_t *end);
Status event_release(davit_event *event);
Status native_handles(davit_device *device, davit_queue *queue, davit_native_handles *handles);

// In copy.cpp.
Status copy(davit_queue *queue, davit_copy_kind kind, void *to, const void *from, size_t size,
            davit_event **done);
Status copy_to_peer(davit_queue *queue, davit_device *peer, void *to, const void *from,
                    size_t size);
Status fill(davit_queue *queue, void *to, uint8_t value, size_t size);
// In block_copy.cpp.
Status copy_block(davit_queue *queue, davit_copy_kind kind, const davit_block *block);
// In launch.cpp.
Status launch(davit_queue *queue, davit_kernel *kernel, const davit_launch *launch,
              davit_event **done);

} // namespace davit::amdgpu
