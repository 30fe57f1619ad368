#include "plugins/amdgpu/hardware_queue.h"

#include "plugins/amdgpu/devices.h"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <unistd.h>

namespace davit::amdgpu {
namespace {

/// The GPU's scheduler slows down once all processes together have more than about 24 queues.
constexpr size_t kSharedQueues = 4;
constexpr uint32_t kQueuePackets = 1024;
constexpr size_t kPacketBytes = 64;

/// The host, a copy engine or a network card may have written memory before any launch.
constexpr uint16_t kOrderedAndAcquiring =
    1 << HSA_PACKET_HEADER_BARRIER | HSA_FENCE_SCOPE_SYSTEM
                                         << HSA_PACKET_HEADER_SCACQUIRE_FENCE_SCOPE;

} // namespace

Status HardwareQueue::create() {
  // UINT32_MAX lets ROCr size the scratch memory when a packet first needs it.
  DAVIT_TRY(ROCR_CALL(hsa_queue_create, device_.gpu.agent,
                      std::min(kQueuePackets, device_.gpu.max_queue_size),
                      hsa_queue_type32_t{HSA_QUEUE_TYPE_MULTI}, on_queue_error, this, UINT32_MAX,
                      UINT32_MAX, &queue_));
  // Firmware may read this only when it connects the queue, so it cannot wait for a timed launch.
  Status status = ROCR_CALL(hsa_amd_profiling_set_profiler_enabled, queue_, 1);
  if (!status.ok())
    status.also(destroy());
  return status;
}

Status HardwareQueue::destroy() { return ROCR_CALL(hsa_queue_destroy, queue_); }

Status HardwareQueue::write(hsa_packet_type_t type, uint16_t setup, const void *packet,
                            hsa_fence_scope_t release) {
  const uint64_t index = api.hsa_queue_add_write_index_relaxed(queue_, 1);
  const auto is_full = [&] {
    return index - api.hsa_queue_load_read_index_scacquire(queue_) >= queue_->size;
  };
  if (is_full()) [[unlikely]] {
    // Nothing signals a free slot, but with a whole queue of work ahead a nap costs nothing.
    call_driver("hsa_queue_load_read_index_scacquire", DAVIT_CALL_WAITS, [&] {
      while (is_full() && !device_.loss.happened())
        usleep(200);
    });
    DAVIT_TRY(device_.loss.status());
  }
  // The GPU may take the packet as soon as its first word is valid, so that word goes last.
  auto *slot =
      static_cast<uint32_t *>(queue_->base_address) + index % queue_->size * kPacketBytes / 4;
  std::memcpy(slot + 1, static_cast<const char *>(packet) + 4, kPacketBytes - 4);
  const uint32_t header =
      type | kOrderedAndAcquiring | release << HSA_PACKET_HEADER_SCRELEASE_FENCE_SCOPE;
  std::atomic_ref(*slot).store(header | uint32_t{setup} << 16, std::memory_order_release);
  api.hsa_signal_store_screlease(queue_->doorbell_signal, hsa_signal_value_t(index));
  return {};
}

Status HardwareQueue::submit(std::span<const CompletionRef> after,
                             const hsa_kernel_dispatch_packet_t *dispatch, const char *kernel,
                             const CompletionRef &done, hsa_fence_scope_t release) {
  const std::scoped_lock lock(producer_);
  {
    const std::scoped_lock history(history_);
    forget_finished();
    submitted_.push_back({done, kernel});
  }
  while (!after.empty() || !dispatch) {
    hsa_barrier_and_packet_t barrier{};
    const size_t count = std::min(after.size(), std::size(barrier.dep_signal));
    for (size_t i = 0; i < count; ++i)
      barrier.dep_signal[i] = after[i]->signal;
    after = after.subspan(count);
    if (after.empty() && !dispatch) {
      barrier.completion_signal = done->signal;
      return write(HSA_PACKET_TYPE_BARRIER_AND, 0, &barrier, release);
    }
    DAVIT_TRY(write(HSA_PACKET_TYPE_BARRIER_AND, 0, &barrier, HSA_FENCE_SCOPE_NONE));
  }
  hsa_kernel_dispatch_packet_t packet = *dispatch;
  packet.completion_signal = done->signal;
  return write(HSA_PACKET_TYPE_KERNEL_DISPATCH, packet.setup, &packet, release);
}

void HardwareQueue::forget_finished() {
  while (!submitted_.empty() && submitted_.front().done->finished())
    submitted_.pop_front();
}

bool HardwareQueue::is_idle() {
  const std::scoped_lock lock(history_);
  forget_finished();
  return submitted_.empty();
}

void HardwareQueue::name_running_kernel(std::vector<std::string> &names) {
  const std::scoped_lock lock(history_);
  forget_finished();
  if (!submitted_.empty() && submitted_.front().kernel)
    names.emplace_back(submitted_.front().kernel);
}

Result<HardwareQueue *> HardwareQueues::create() {
  auto queue = std::make_unique<HardwareQueue>(device_);
  DAVIT_TRY(queue->create());
  const std::scoped_lock lock(all_mutex_);
  return all_.emplace_back(std::move(queue)).get();
}

Result<HardwareQueue *> HardwareQueues::pick() {
  const std::scoped_lock lock(mutex_);
  if (const auto idle = std::ranges::find_if(shared_, &HardwareQueue::is_idle);
      idle != shared_.end())
    return *idle;
  if (shared_.size() < kSharedQueues) {
    Result<HardwareQueue *> created = create();
    if (created.ok())
      return shared_.emplace_back(*created);
    if (shared_.empty())
      return created;
  }
  return shared_[turn_++ % shared_.size()];
}

Result<HardwareQueue *> HardwareQueues::reserve() {
  const std::scoped_lock lock(mutex_);
  if (unreserved_.empty())
    return create();
  HardwareQueue *queue = unreserved_.back();
  unreserved_.pop_back();
  return queue;
}

void HardwareQueues::unreserve(HardwareQueue *queue) {
  const std::scoped_lock lock(mutex_);
  unreserved_.push_back(queue);
}

std::vector<std::string> HardwareQueues::running_kernels() {
  std::vector<std::string> names;
  const std::scoped_lock lock(all_mutex_);
  for (const auto &queue : all_)
    queue->name_running_kernel(names);
  return names;
}

Status HardwareQueues::destroy() {
  Status status;
  for (const auto &queue : std::exchange(all_, {}))
    status.also(queue->destroy());
  return status;
}

} // namespace davit::amdgpu
