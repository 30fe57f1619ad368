// An in-order queue of one device, with what a construct needs beside it: pinned staging memory,
// and the buffers that kernels are given. One construct uses it at a time.
#pragma once

#include "common/abi/fortran_abi.h"
#include "libomptarget/device/driver_handle.h"
#include "libomptarget/device/events.h"
#include "libomptarget/device/output_overflow.h"

#include <functional>
#include <memory>
#include <vector>

namespace davit {

class OpenDevice;

/// What observers are told about a copy of the program's data. A copy without one is the runtime's
/// own, and is not reported.
struct CopyLabel {
  const void *host = nullptr; ///< Where the data lives on the host, wherever it is copied from.
  const char *variable = nullptr;
};

/// What a kernel needs of its queue, besides being launched.
struct LaunchLabel {
  const char *kernel = nullptr; ///< For messages.
  bool uses_output = false;
  uint32_t requested_teams = 0;
  const davit_kernel_info *info = nullptr;
  const char *obstacle = nullptr;                        ///< As in KernelUsage.
  const fortran::HostRuntime *fortran_runtime = nullptr; ///< Of the kernel's binary.
};

class Queue {
public:
  Queue(OpenDevice &device, davit_queue *handle, uint32_t number);
  ~Queue();

  /// Whom the following operations are for; null if observers are not to see them.
  void serve(Construct *construct) { construct_ = construct; }
  davit_queue *handle() const { return handle_; }

  Status upload(void *to, const void *from, size_t size, CopyLabel label = {});
  /// The data is there after `finish`.
  Status download(void *to, const void *from, size_t size, CopyLabel label = {});
  Status copy_on_device(void *to, const void *from, size_t size);
  Status copy_to_peer(Device &peer, void *to, const void *from, size_t size);
  /// DAVIT_ERROR_UNSUPPORTED if the plugin cannot. See block_copy.h.
  Status copy_block(davit_copy_kind kind, const davit_block &block, const char *variable);
  Status fill(void *to, uint8_t value, size_t size);
  Status launch(davit_kernel *kernel, const davit_launch &launch, const LaunchLabel &label);
  /// Waits for the work queued so far, then for what `submit` queues; gives the latter's time.
  Result<uint64_t> nanoseconds_of(const std::function<Status()> &submit);

  /// Lets other threads wait for the copies queued so far. Null if there is nothing to wait for.
  Result<std::shared_ptr<QueueMark>> arrival();
  /// The end of the work queued so far. The queue keeps it until `finish`. Null if the plugin has
  /// no such events.
  Result<std::shared_ptr<QueueMark>> mark();
  /// Later work starts after the mark.
  Status follow(const QueueMark &mark);
  /// Whether a copy from or to this host memory can be queued without waiting for earlier work.
  /// `staged` sums what the construct's copies need of the staging memory.
  bool copies_without_waiting(const void *host, size_t size, size_t &staged) const;

  /// Host memory that lasts until `finish`.
  char *temporary(size_t size);
  /// A host-side copy, made once the downloads queued so far are complete.
  void copy_afterwards(void *to, const void *from, size_t size);
  /// Device memory that lasts until `finish`.
  Result<char *> device_temporary(size_t size, size_t alignment = DAVIT_MEMORY_ALIGNMENT);

  /// The buffers behind LaunchValue::Counters, Scratch and Output.
  Result<char *> counters();
  Result<char *> scratch(size_t size);
  Result<char *> output();
  /// Null if the device has no memory for it.
  OverflowRing *output_overflow();

  /// Whether the work queued so far leaves nothing for the host to do but wait.
  bool needs_only_waiting() const { return !printing_kernel_ && host_copies_.empty(); }
  /// Waits for everything, and prints what a kernel printed. A kernel that trapped is a failure.
  Status finish() { return busy_ ? finish_work() : Status(); }

private:
  static constexpr size_t kStagingBytes = size_t{1} << 20;

  struct HostCopy {
    void *to;
    const void *from;
    size_t size;
  };
  struct TimedOperation {
    Operation operation;
    Construct construct; ///< A copy, since a deferred one ends before its operations do.
    davit_event *event;
  };

  template <class Submit> Status observed(Operation operation, bool reported, Submit submit);
  Status copy(davit_copy_kind kind, void *to, const void *from, size_t size, davit_event **done);
  Status observed_to_its_end(const Operation &operation, const std::function<Status()> &submit);
  Status copy_block_staged(davit_copy_kind kind, const davit_block &block);
  Status submit_kernel(davit_kernel *kernel, const davit_launch &launch, const LaunchLabel &label);
  bool needs_pipeline(const void *host, size_t size) const;
  Result<char *> stage(size_t size);
  Status drain();
  Status report_times();
  Status finish_work();
  Status collect_output();

  OpenDevice &device_;
  const davit_plugin &plugin_;
  davit_queue *const handle_;
  const uint32_t number_;
  const uint32_t device_flags_;
  Construct *construct_ = nullptr;
  bool busy_ = false;
  bool driver_has_work_ = false;
  const char *printing_kernel_ = nullptr;
  const fortran::HostRuntime *fortran_runtime_ = nullptr; ///< That kernel's.

  Buffer staging_;
  size_t staged_bytes_ = 0;
  Buffer counters_;
  Buffer scratch_;
  Buffer output_;
  std::unique_ptr<OutputOverflow> overflow_;
  std::vector<HostCopy> host_copies_;
  std::vector<std::unique_ptr<char[]>> temporaries_;
  std::vector<char *> device_temporaries_;
  std::vector<TimedOperation> timed_;
  std::vector<std::shared_ptr<QueueMark>> marks_;
};

} // namespace davit
