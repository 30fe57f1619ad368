#include "libomptarget/device/open_device.h"

#include "common/abi/heap_abi.h"
#include "common/support/settings.h"

#include <algorithm>

namespace davit {

OpenDevice::OpenDevice(DriverHandle handle, const davit_device_info &device_info, const char *name)
    : DeviceCloser(handle), info(device_info), memory(handle, info),
      pipeline(handle, memory, name) {}

OpenDevice::~OpenDevice() {
  while (!lent_queues_.empty())
    warn_if_failed(take_back(lent_queues_.back()));
  trim();
}

Result<davit_queue *> OpenDevice::lend_queue() {
  davit_queue *queue = nullptr;
  DAVIT_TRY(driver.plugin->queue_create(driver.device, 0, &queue));
  const std::lock_guard lock(mutex_);
  return lent_queues_.emplace_back(queue);
}

Status OpenDevice::take_back(davit_queue *queue) {
  {
    const std::lock_guard lock(mutex_);
    std::erase(lent_queues_, queue);
  }
  Status status = driver.plugin->queue_finish(queue);
  status.also(driver.plugin->queue_destroy(queue));
  return status;
}

void OpenDevice::keep(Queue *queue) {
  const std::lock_guard lock(mutex_);
  kept_queues_.push_back(queue);
}

Status OpenDevice::finish_kept(Queue *queue) {
  queue->serve(nullptr);
  Status status = queue->finish();
  {
    const std::lock_guard lock(mutex_);
    std::erase(kept_queues_, queue);
  }
  give_back(queue);
  return status;
}

bool OpenDevice::has_unattended_queues() {
  const std::lock_guard lock(mutex_);
  return !kept_queues_.empty() || !lent_queues_.empty();
}

void OpenDevice::finish_unattended_queues() {
  while (!kept_queues_.empty())
    warn_if_failed(finish_kept(kept_queues_.back()));
  for (davit_queue *queue : lent_queues_)
    warn_if_failed(driver.plugin->queue_finish(queue));
}

Result<Queue *> OpenDevice::take_queue() {
  if (Queue *queue = own_queues_[lifecycle::thread_slot()].idle.exchange(nullptr)) [[likely]]
    return queue;
  if (const std::lock_guard lock(mutex_); !spare_queues_.empty()) {
    Queue *queue = spare_queues_.back().release();
    spare_queues_.pop_back();
    return queue;
  }
  davit_queue *handle = nullptr;
  const uint32_t flags = events::needs().timing ? DAVIT_QUEUE_TIMED : 0;
  DAVIT_TRY(driver.plugin->queue_create(driver.device, flags, &handle));
  return new Queue(*this, handle, queues_made_++);
}

void OpenDevice::give_back(Queue *queue) {
  if (Queue *displaced = own_queues_[lifecycle::thread_slot()].idle.exchange(queue)) {
    const std::lock_guard lock(mutex_);
    spare_queues_.emplace_back(displaced);
  }
}

void OpenDevice::trim() {
  for (OwnQueue &own : own_queues_)
    delete own.idle.exchange(nullptr);
  decltype(spare_queues_) spares;
  {
    const std::lock_guard lock(mutex_);
    spares.swap(spare_queues_);
  }
  spares.clear();
  pipeline.trim();
  memory.trim();
}

Result<Buffer *> OpenDevice::heap() {
  return heap_.get([&]() -> Result<std::unique_ptr<Buffer>> {
    heap_bytes_ = std::clamp<uint64_t>(settings::kHeapSize.number(), 4096, INT64_MAX);
    const bool has_shadow = events::needs().sanitizes;
    const size_t shadow = heap_shadow_offset(heap_bytes_);
    const size_t size = shadow + kHeapShadowHeaderBytes +
                        (has_shadow ? round_up(heap_bytes_ / kHeapShadowScale + 1, 8) : 0);
    Result<Buffer> heap = memory.buffer(DAVIT_MEMORY_DEVICE, size);
    if (!heap.ok())
      return std::move(heap).status().within("the heap that LIBOMPTARGET_HEAP_SIZE sizes");
    QueueLease lease(*this);
    DAVIT_TRY(DAVIT_UNWRAP(lease.get())->fill(heap->data(), 0, size));
    if (has_shadow)
      DAVIT_TRY(DAVIT_UNWRAP(lease.get())->fill(heap->data() + shadow, 1, kHeapShadowHeaderBytes));
    DAVIT_TRY(lease.finish());
    return std::make_unique<Buffer>(std::move(*heap));
  });
}

// Each operation bounds the offset between the clocks from both sides. Moving the estimate only as
// far as those bounds demand keeps the device's own spacing, and follows drift.
uint64_t OpenDevice::host_time_of(uint64_t device_start, uint64_t device_end, uint64_t submitted) {
  const auto least = static_cast<int64_t>(submitted - device_start);
  const auto most = static_cast<int64_t>(lifecycle::monotonic_ns() - device_end);
  const std::lock_guard lock(mutex_);
  clock_offset_ = std::max(std::min(clock_offset_.value_or(most), most), least);
  return device_start + static_cast<uint64_t>(*clock_offset_);
}

Status read_device(OpenDevice &device, void *to, const void *from, size_t size) {
  QueueLease lease(device);
  DAVIT_TRY(DAVIT_UNWRAP(lease.get())->download(to, from, size));
  return lease.finish();
}

Status write_device(OpenDevice &device, void *to, const void *from, size_t size) {
  QueueLease lease(device);
  DAVIT_TRY(DAVIT_UNWRAP(lease.get())->upload(to, from, size));
  return lease.finish();
}

} // namespace davit
