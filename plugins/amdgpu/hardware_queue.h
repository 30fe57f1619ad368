// AQL queues. A GPU has few, so Davit's queues share them.
#pragma once

#include "plugins/amdgpu/signals.h"

#include <deque>
#include <span>
#include <string>

namespace davit::amdgpu {

/// Runs its packets one after another. Any thread may submit.
class HardwareQueue {
public:
  explicit HardwareQueue(davit_device &device) : device_(device) {}
  Status create();
  Status destroy();

  davit_device &device() const { return device_; }
  hsa_queue_t *handle() const { return queue_; }

  /// Runs `dispatch`, or nothing if that is null, once `after` have finished. `kernel` must stay
  /// valid until `done` has finished. `release` says who can see its writes then.
  Status submit(std::span<const CompletionRef> after, const hsa_kernel_dispatch_packet_t *dispatch,
                const char *kernel, const CompletionRef &done, hsa_fence_scope_t release);
  bool is_idle();
  /// Adds the name of the oldest unfinished kernel, if there is one.
  void name_running_kernel(std::vector<std::string> &names);

private:
  struct Submitted {
    CompletionRef done;
    const char *kernel;
  };

  Status write(hsa_packet_type_t type, uint16_t setup, const void *packet,
               hsa_fence_scope_t release);
  void forget_finished();

  davit_device &device_;
  hsa_queue_t *queue_ = nullptr;
  std::mutex producer_; ///< May be held while the queue is full, so callbacks never take it.
  std::mutex history_;
  std::deque<Submitted> submitted_;
};

class HardwareQueues {
public:
  explicit HardwareQueues(davit_device &device) : device_(device) {}
  /// An idle queue if there is one or one can be made; otherwise each in turn.
  Result<HardwareQueue *> pick();
  /// A queue that `pick` will not give to anybody else until it is returned.
  Result<HardwareQueue *> reserve();
  void unreserve(HardwareQueue *queue);
  std::vector<std::string> running_kernels();
  Status destroy();

private:
  Result<HardwareQueue *> create();

  davit_device &device_;
  std::mutex mutex_;
  std::vector<HardwareQueue *> shared_;
  std::vector<HardwareQueue *> unreserved_;
  size_t turn_ = 0;
  /// Not `mutex_`, which is held while ROCr makes a queue: its callbacks must not wait for that.
  std::mutex all_mutex_;
  std::vector<std::unique_ptr<HardwareQueue>> all_;
};

} // namespace davit::amdgpu
