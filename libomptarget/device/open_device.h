// Everything that exists only while a device is open. Destroying it releases all of that.
#pragma once

#include "libomptarget/device/mapping_table.h"
#include "libomptarget/device/memory.h"
#include "libomptarget/device/partial_structs.h"
#include "libomptarget/device/queue.h"
#include "libomptarget/device/transfer.h"
#include "libomptarget/lifecycle/lazy.h"

#include <array>
#include <atomic>
#include <memory>
#include <mutex>
#include <vector>

namespace davit {

/// Closes the driver's device. A base class, so that this happens after all members are gone.
struct DeviceCloser {
  explicit DeviceCloser(DriverHandle handle) : driver(handle) {}
  DeviceCloser(const DeviceCloser &) = delete;
  ~DeviceCloser() { warn_if_failed(driver.plugin->device_close(driver.device)); }
  const DriverHandle driver;
};

class OpenDevice : public DeviceCloser {
public:
  OpenDevice(DriverHandle handle, const davit_device_info &device_info, const char *name);
  ~OpenDevice();

  Result<Queue *> take_queue();
  /// The queue must be finished.
  void give_back(Queue *queue);
  /// A queue for the program's own driver calls. It is the device's until `take_back`.
  Result<davit_queue *> lend_queue();
  Status take_back(davit_queue *queue);
  /// A queue with work in it, which outlives the construct that took it.
  void keep(Queue *queue);
  Status finish_kept(Queue *queue);
  /// Waits for lent and kept queues: the only ones that have work between calls.
  void finish_unattended_queues();
  bool has_unattended_queues();
  /// Frees idle queues, staging buffers and pooled memory.
  void trim();

  /// The arena behind malloc in device code.
  Result<Buffer *> heap();
  uint64_t heap_bytes() const { return heap_bytes_; }
  bool has_heap() const { return heap_.peek(); }
  /// When, on the host's clock, an operation began that was submitted at `submitted` and has now
  /// ended, given its times on the device's clock.
  uint64_t host_time_of(uint64_t device_start, uint64_t device_end, uint64_t submitted);

  const davit_device_info &info;
  DeviceMemory memory;
  CopyPipeline pipeline;
  MappingTable table;
  PartialStructs structs{memory, table};
  /// The Registry::epoch up to which images are loaded.
  std::atomic<uint64_t> loaded_epoch = 0;
  /// An image that requires unified_shared_memory has been loaded.
  std::atomic<bool> unified_memory = false;

private:
  struct alignas(64) OwnQueue {
    std::atomic<Queue *> idle = nullptr;
  };

  std::array<OwnQueue, lifecycle::kThreadSlots> own_queues_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Queue>> spare_queues_;
  std::vector<Queue *> kept_queues_;
  std::vector<davit_queue *> lent_queues_;
  std::atomic<uint32_t> queues_made_ = 0;
  std::optional<int64_t> clock_offset_;
  Lazy<Buffer> heap_;
  std::atomic<uint64_t> heap_bytes_ = 0;
};

/// The use of a queue, which is taken only if it is needed.
class QueueLease {
public:
  explicit QueueLease(OpenDevice &device, Construct *construct = nullptr)
      : device_(device), construct_(construct) {}
  QueueLease(const QueueLease &) = delete;
  ~QueueLease() {
    if (!queue_ || !owns_queue_)
      return;
    // Only after an error, which the caller is already reporting, is there anything left to do.
    queue_->finish().ignore();
    device_.give_back(queue_);
  }

  Result<Queue *> get() {
    if (!queue_) {
      queue_ = DAVIT_UNWRAP(device_.take_queue());
      queue_->serve(construct_);
    }
    return queue_;
  }
  /// Leaves the queue with the device, until `finish_kept`.
  Queue *keep() {
    device_.keep(queue_);
    owns_queue_ = false;
    return queue_;
  }
  /// Uses a kept queue, which is not finished when the lease ends.
  void borrow(Queue &queue) {
    queue_ = &queue;
    owns_queue_ = false;
    queue.serve(construct_);
  }
  Status finish() { return queue_ ? queue_->finish() : Status(); }

private:
  OpenDevice &device_;
  Construct *const construct_;
  Queue *queue_ = nullptr;
  bool owns_queue_ = true;
};

/// Copies that are complete on return, and that observers do not see.
Status read_device(OpenDevice &device, void *to, const void *from, size_t size);
Status write_device(OpenDevice &device, void *to, const void *from, size_t size);

} // namespace davit
