// Copies and fills. ROCr copies only what a GPU can address, so pageable memory is staged.
#include "plugins/amdgpu/queue.h"

#include <algorithm>
#include <cstring>

namespace davit::amdgpu {
namespace {

constexpr size_t kChunk = BlockPool::kLargest;

/// One copy that the runtime asked for, which may take several of ROCr's.
class Transfer {
public:
  explicit Transfer(davit_queue &queue)
      : queue_(queue), device_(queue.device), gpu_(device_.gpu.agent), cpu_(device_.gpu.cpu) {}

  Status run(davit_copy_kind kind, char *to, const char *from, size_t size) {
    if (kind == DAVIT_COPY_ON_DEVICE)
      return submit(to, gpu_, from, gpu_, size);
    // Naming the CPU for the host's side is what makes ROCr use a DMA engine and not a kernel.
    if (kind == DAVIT_COPY_TO_DEVICE) {
      const char *pinned = driver().pinned.gpu_address(from, size);
      return pinned ? submit(to, gpu_, pinned, cpu_, size) : upload_staged(to, from, size);
    }
    char *pinned = driver().pinned.gpu_address(to, size);
    return pinned ? submit(pinned, cpu_, from, gpu_, size) : download_staged(to, from, size);
  }

  davit_event *event() const {
    return new davit_event{device_, davit_event::Kind::Copy, first_, last_};
  }

private:
  Status submit(void *to, hsa_agent_t to_agent, const void *from, hsa_agent_t from_agent,
                size_t size, BlockPool::Block staged = {}) {
    DAVIT_TRY(queue_.submit_copy(to, to_agent, from, from_agent, size, std::move(staged)));
    last_ = queue_.latest();
    if (!first_)
      first_ = last_;
    return {};
  }

  Status upload_staged(char *to, const char *from, size_t size) {
    // The source is read now, so nothing in the queue may still be writing it.
    if (device_.gpu.info.flags & DAVIT_DEVICE_READS_HOST_MEMORY)
      DAVIT_TRY(queue_.finish());
    for (size_t done = 0; done < size; done += kChunk) {
      const size_t part = std::min(kChunk, size - done);
      BlockPool::Block block = DAVIT_UNWRAP(device_.staging.take(part));
      const void *staged = std::memcpy(block.get(), from + done, part);
      DAVIT_TRY(submit(to + done, gpu_, staged, cpu_, part, std::move(block)));
    }
    return {};
  }

  struct Arriving {
    BlockPool::Block block;
    CompletionRef arrived;
    char *destination;
    size_t size;
  };

  Status request(Arriving &chunk, char *to, const char *from, size_t size) {
    BlockPool::Block block = DAVIT_UNWRAP(device_.staging.take(size));
    DAVIT_TRY(submit(block.get(), cpu_, from, gpu_, size));
    chunk = {std::move(block), last_, to, size};
    return {};
  }

  Status deliver(const Arriving &chunk) {
    if (chunk.block) {
      DAVIT_TRY(wait_for(device_, *chunk.arrived));
      std::memcpy(chunk.destination, chunk.block.get(), chunk.size);
    }
    return {};
  }

  /// Blocks, since its last step is the host's. The next chunk travels while one is delivered.
  Status download_staged(char *to, const char *from, size_t size) {
    Arriving previous{};
    Status status;
    for (size_t done = 0; done < size && status.ok(); done += kChunk) {
      Arriving next{};
      status = request(next, to + done, from + done, std::min(kChunk, size - done));
      status.also(deliver(std::exchange(previous, std::move(next))));
    }
    status.also(deliver(previous));
    return status;
  }

  davit_queue &queue_;
  davit_device &device_;
  hsa_agent_t gpu_;
  hsa_agent_t cpu_;
  CompletionRef first_;
  CompletionRef last_;
};

} // namespace

Status copy(davit_queue *queue, davit_copy_kind kind, void *to, const void *from, size_t size,
            davit_event **done) {
  // ROCr accepts an empty copy, but never completes its signal.
  if (size == 0)
    return done ? event_record(queue, done) : Status();
  Transfer transfer(*queue);
  DAVIT_TRY(transfer.run(kind, static_cast<char *>(to), static_cast<const char *>(from), size));
  if (done)
    *done = transfer.event();
  return {};
}

Status copy_to_peer(davit_queue *queue, davit_device *peer, void *to, const void *from,
                    size_t size) {
  if (size == 0)
    return {};
  // ROCr may use either GPU's engine.
  davit_device &device = queue->device;
  DAVIT_TRY(peer->loss.status());
  DAVIT_TRY(share_with_peer(*peer, to, device));
  DAVIT_TRY(share_with_peer(device, from, *peer));
  return queue->submit_copy(to, peer->gpu.agent, from, device.gpu.agent, size);
}

/// hsa_amd_memory_fill blocks, ignores the queue's order and takes only whole words. So this
/// uploads the start of the range, and then doubles it on the GPU.
Status fill(davit_queue *queue, void *to, uint8_t value, size_t size) {
  if (size == 0)
    return {};
  const Gpu &gpu = queue->device.gpu;
  size_t filled = std::min(size, size_t{64} << 10);
  BlockPool::Block block = DAVIT_UNWRAP(queue->device.staging.take(filled));
  const void *seed = std::memset(block.get(), value, filled);
  DAVIT_TRY(queue->submit_copy(to, gpu.agent, seed, gpu.cpu, filled, std::move(block)));
  for (; filled < size; filled *= 2)
    DAVIT_TRY(queue->submit_copy(static_cast<char *>(to) + filled, gpu.agent, to, gpu.agent,
                                 std::min(filled, size - filled)));
  return {};
}

} // namespace davit::amdgpu
