#include "libomptarget/device/queue.h"

#include "common/formats/device_output.h"
#include "libomptarget/device/device.h"
#include "libomptarget/device/fortran_statements.h"
#include "libomptarget/device/unified_memory.h"

#include <cinttypes>
#include <cstdio>
#include <cstring>

namespace davit {
namespace {

/// Larger copies gain from overlapping the memcpy with the bus, which CopyPipeline does.
constexpr size_t kLargestStagedCopy = size_t{256} << 10;
/// Bounds the events that a queue keeps alive. A chain of deferred regions has fewer.
constexpr size_t kMostTimedOperations = 2048;

void print(const DeviceOutput &output, const fortran::HostRuntime *fortran_runtime) {
  size_t printed = 0;
  const auto print_text_up_to = [&](size_t end) {
    std::fwrite(output.text.data() + printed, 1, end - printed, stdout);
    printed = end;
  };
  if (fortran_runtime)
    for (const fortran::OutputStatement &statement : output.statements) {
      print_text_up_to(statement.text_before);
      fortran::carry_out(*fortran_runtime, statement);
    }
  print_text_up_to(output.text.size());
  std::fwrite(output.error_text.data(), 1, output.error_text.size(), stderr);
}

} // namespace

Queue::Queue(OpenDevice &device, davit_queue *handle, uint32_t number)
    : device_(device), plugin_(*device.driver.plugin), handle_(handle), number_(number),
      device_flags_(device.info.flags) {}

Queue::~Queue() { warn_if_failed(plugin_.queue_destroy(handle_)); }

template <class Submit> Status Queue::observed(Operation operation, bool reported, Submit submit) {
  if (!reported || !construct_)
    return submit(nullptr);
  operation.construct = construct_;
  operation.queue = number_;
  events::raise(&Observer::operation_begins, operation);
  const bool timed = events::needs().timing;
  const bool device_timed = timed && !(device_flags_ & DAVIT_DEVICE_SYNCHRONOUS);
  davit_event *event = nullptr;
  operation.start_ns = timed ? lifecycle::monotonic_ns() : 0;
  Status status = submit(device_timed ? &event : nullptr);
  operation.end_ns = timed ? lifecycle::monotonic_ns() : 0;
  events::raise(&Observer::operation_ends, operation);
  if (timed && status.ok())
    timed_.push_back({operation, *construct_, event});
  if (events::needs().synchronous || timed_.size() >= kMostTimedOperations)
    status.also(drain());
  return status;
}

Status Queue::observed_to_its_end(const Operation &operation,
                                  const std::function<Status()> &submit) {
  return observed(operation, true, [&](davit_event **) {
    DAVIT_TRY(submit());
    return drain();
  });
}

bool Queue::needs_pipeline(const void *host, size_t size) const {
  return (device_flags_ & DAVIT_DEVICE_STAGE_COPIES) && size > kLargestStagedCopy &&
         !device_.memory.is_pinned(host, size);
}

bool Queue::copies_without_waiting(const void *host, size_t size, size_t &staged) const {
  if ((device_flags_ & DAVIT_DEVICE_STAGE_COPIES) && size <= kLargestStagedCopy)
    staged += round_up(size, 64);
  return !needs_pipeline(host, size) && staged_bytes_ + staged <= kStagingBytes;
}

Result<char *> Queue::stage(size_t size) {
  if (!staging_.data())
    staging_ = DAVIT_UNWRAP(device_.memory.buffer(DAVIT_MEMORY_HOST, kStagingBytes));
  if (staged_bytes_ + size > kStagingBytes)
    DAVIT_TRY(drain());
  return staging_.data() + std::exchange(staged_bytes_, round_up(staged_bytes_ + size, 64));
}

Status Queue::copy(davit_copy_kind kind, void *to, const void *from, size_t size,
                   davit_event **done) {
  busy_ = true;
  const bool upload = kind == DAVIT_COPY_TO_DEVICE;
  if ((device_flags_ & DAVIT_DEVICE_STAGE_COPIES) && kind != DAVIT_COPY_ON_DEVICE) {
    if (size <= kLargestStagedCopy) {
      char *staged = DAVIT_UNWRAP(stage(size));
      if (upload)
        from = std::memcpy(staged, from, size);
      else
        copy_afterwards(std::exchange(to, staged), staged, size);
    } else if (needs_pipeline(upload ? from : to, size)) {
      DAVIT_TRY(drain());
      return device_.pipeline.copy(kind, static_cast<char *>(to), static_cast<const char *>(from),
                                   size);
    }
  }
  driver_has_work_ = true;
  return plugin_.copy(handle_, kind, to, from, size, done);
}

Status Queue::upload(void *to, const void *from, size_t size, CopyLabel label) {
  if (!events::active()) [[likely]]
    return copy(DAVIT_COPY_TO_DEVICE, to, from, size, nullptr);
  return observed(
      {Operation::Kind::ToDevice, label.host, to, size, label.variable}, label.host,
      [&](davit_event **done) { return copy(DAVIT_COPY_TO_DEVICE, to, from, size, done); });
}

Status Queue::download(void *to, const void *from, size_t size, CopyLabel label) {
  if (!events::active()) [[likely]]
    return copy(DAVIT_COPY_TO_HOST, to, from, size, nullptr);
  // Otherwise the pipeline's wait for a kernel would count as part of this copy.
  if (needs_pipeline(to, size))
    DAVIT_TRY(drain());
  return observed(
      {Operation::Kind::ToHost, label.host, from, size, label.variable}, label.host,
      [&](davit_event **done) { return copy(DAVIT_COPY_TO_HOST, to, from, size, done); });
}

Status Queue::copy_on_device(void *to, const void *from, size_t size) {
  return observed(
      {Operation::Kind::OnDevice, from, to, size}, events::active(),
      [&](davit_event **done) { return copy(DAVIT_COPY_ON_DEVICE, to, from, size, done); });
}

Status Queue::copy_to_peer(Device &peer, void *to, const void *from, size_t size) {
  if (&peer.plugin != &plugin_ || !plugin_.copy_to_peer)
    return failure(DAVIT_ERROR_UNSUPPORTED, "the devices cannot reach each other");
  busy_ = driver_has_work_ = true;
  return observed(
      {Operation::Kind::OnDevice, from, to, size, nullptr, nullptr, &peer}, events::active(),
      [&](davit_event **) {
        DAVIT_TRY(plugin_.copy_to_peer(handle_, peer.opened()->driver.device, to, from, size));
        return drain();
      });
}

Status Queue::fill(void *to, uint8_t value, size_t size) {
  busy_ = driver_has_work_ = true;
  return plugin_.fill(handle_, to, value, size);
}

Status Queue::launch(davit_kernel *kernel, const davit_launch &launch, const LaunchLabel &label) {
  if (!device_.unified_memory || (device_flags_ & DAVIT_DEVICE_READS_HOST_MEMORY)) [[likely]]
    return submit_kernel(kernel, launch, label);
  MemoryLoan loan(device_.driver);
  DAVIT_TRY(loan.lend());
  Status status = submit_kernel(kernel, launch, label);
  status.also(drain());
  return loan.explain(std::move(status));
}

Status Queue::submit_kernel(davit_kernel *kernel, const davit_launch &launch,
                            const LaunchLabel &label) {
  busy_ = driver_has_work_ = true;
  if (!events::active()) [[likely]] {
    DAVIT_TRY(plugin_.launch(handle_, kernel, &launch, nullptr));
  } else {
    Operation operation{Operation::Kind::Kernel};
    operation.requested_teams = label.requested_teams;
    operation.usage = {label.info->registers, label.info->private_bytes,
                       uint64_t{label.info->group_memory_bytes} + launch.dynamic_group_memory_bytes,
                       label.obstacle};
    std::ranges::copy(launch.groups, operation.geometry.groups);
    std::ranges::copy(launch.group_size, operation.geometry.group_size);
    DAVIT_TRY(observed(operation, true, [&](davit_event **done) {
      return Status(plugin_.launch(handle_, kernel, &launch, done));
    }));
  }
  if (label.uses_output) {
    printing_kernel_ = label.kernel;
    fortran_runtime_ = label.fortran_runtime;
  }
  return {};
}

Result<uint64_t> Queue::nanoseconds_of(const std::function<Status()> &submit) {
  DAVIT_TRY(drain());
  const uint64_t start = lifecycle::monotonic_ns();
  DAVIT_TRY(submit());
  DAVIT_TRY(drain());
  return lifecycle::monotonic_ns() - start;
}

Result<std::shared_ptr<QueueMark>> Queue::arrival() {
  if (!driver_has_work_ || (device_flags_ & DAVIT_DEVICE_SYNCHRONOUS))
    return std::shared_ptr<QueueMark>();
  davit_event *event = nullptr;
  Status recorded = plugin_.event_record(handle_, &event);
  if (recorded.ok())
    return std::make_shared<QueueMark>(plugin_, event);
  DAVIT_TRY(recorded.is(DAVIT_ERROR_UNSUPPORTED) ? drain() : std::move(recorded));
  return std::shared_ptr<QueueMark>();
}

Result<std::shared_ptr<QueueMark>> Queue::mark() {
  busy_ = driver_has_work_ = true;
  davit_event *event = nullptr;
  Status recorded = plugin_.event_record(handle_, &event);
  if (recorded.is(DAVIT_ERROR_UNSUPPORTED))
    return std::shared_ptr<QueueMark>();
  DAVIT_TRY(std::move(recorded));
  return marks_.emplace_back(std::make_shared<QueueMark>(plugin_, event));
}

Status Queue::follow(const QueueMark &mark) {
  busy_ = driver_has_work_ = true;
  Status status = plugin_.queue_wait_event(handle_, mark.event());
  return status.is(DAVIT_ERROR_UNSUPPORTED) ? mark.wait() : std::move(status);
}

char *Queue::temporary(size_t size) {
  busy_ = true;
  return temporaries_.emplace_back(std::make_unique_for_overwrite<char[]>(size)).get();
}

void Queue::copy_afterwards(void *to, const void *from, size_t size) {
  busy_ = true;
  host_copies_.push_back({to, from, size});
}

Result<char *> Queue::device_temporary(size_t size, size_t alignment) {
  busy_ = true;
  char *memory = DAVIT_UNWRAP(device_.memory.borrow(size, alignment));
  device_temporaries_.push_back(memory);
  return memory;
}

Result<char *> Queue::counters() {
  if (!counters_.data()) {
    Buffer fresh = DAVIT_UNWRAP(device_.memory.buffer(DAVIT_MEMORY_DEVICE, kCounterBytes));
    DAVIT_TRY(fill(fresh.data(), 0, kCounterBytes));
    counters_ = std::move(fresh);
  }
  return counters_.data();
}

Result<char *> Queue::scratch(size_t size) {
  if (size > scratch_.size()) {
    DAVIT_TRY(drain());
    scratch_ = {};
    scratch_ = DAVIT_UNWRAP(device_.memory.buffer(DAVIT_MEMORY_DEVICE, round_up(size, 64 << 10)));
  }
  return scratch_.data();
}

Result<char *> Queue::output() {
  if (!output_.data()) {
    Buffer fresh = DAVIT_UNWRAP(device_.memory.buffer(DAVIT_MEMORY_DEVICE, kOutputBytes));
    DAVIT_TRY(fill(fresh.data(), 0, sizeof(OutputHeader)));
    output_ = std::move(fresh);
  }
  return output_.data();
}

OverflowRing *Queue::output_overflow() {
  // The kernel and the host keep in step by ordered atomic operations on the ring.
  if (!overflow_ && !(device_flags_ & (DAVIT_DEVICE_NO_HOST_ATOMICS | DAVIT_DEVICE_NO_FENCES)))
    if (Result<Buffer> ring = device_.memory.buffer(DAVIT_MEMORY_HOST, sizeof(OverflowRing));
        ring.ok())
      overflow_ = std::make_unique<OutputOverflow>(std::move(*ring));
  return overflow_ ? overflow_->start() : nullptr;
}

Status Queue::drain() {
  Status status;
  if (std::exchange(driver_has_work_, false) && !(device_flags_ & DAVIT_DEVICE_SYNCHRONOUS))
    status = plugin_.queue_finish(handle_);
  if (status.ok())
    for (const HostCopy &copy : host_copies_)
      std::memcpy(copy.to, copy.from, copy.size);
  host_copies_.clear();
  staged_bytes_ = 0;
  if (!timed_.empty()) [[unlikely]]
    status.also(report_times());
  return status;
}

Status Queue::report_times() {
  Status status;
  for (auto &[operation, construct, event] : timed_) {
    operation.construct = &construct;
    if (event) {
      uint64_t start = 0;
      uint64_t end = 0;
      status.also(plugin_.event_times(event, &start, &end));
      status.also(plugin_.event_release(event));
      operation.start_ns = device_.host_time_of(start, end, operation.start_ns);
      operation.end_ns = operation.start_ns + (end - start);
    }
    if (status.ok())
      events::raise(&Observer::operation_completes, operation);
  }
  timed_.clear();
  return status;
}

Status Queue::collect_output() {
  const char *kernel = std::exchange(printing_kernel_, nullptr);
  auto *header = reinterpret_cast<OutputHeader *>(temporary(sizeof(OutputHeader)));
  Status ended = download(header, output_.data(), sizeof *header);
  ended.also(drain());
  const std::string overflow = overflow_ ? overflow_->stop() : std::string();
  DAVIT_TRY(std::move(ended));
  const size_t used = output_bytes_used(*header);
  if (used == 0)
    return {};
  char *bytes = temporary(used);
  DAVIT_TRY(download(bytes, output_.data(), used));
  DAVIT_TRY(fill(output_.data(), 0, sizeof *header));
  DAVIT_TRY(drain());

  const DeviceOutput output = decode_output({bytes, used}, overflow);
  print(output, fortran_runtime_);
  if (!output.statements.empty() && !fortran_runtime_)
    warn("kernel %s: its Fortran output is lost, since the host's link left out the object that "
         "prints; name that object in the link",
         kernel);
  if (output.dropped > 0)
    warn("kernel %s: %" PRIu64 " calls of printf were dropped after the first %" PRIu64
         " MiB, from where a call can print %" PRIu64 " MiB and needs memory that the host shares; "
         "print less, or in several regions",
         kernel, output.dropped, kOutputBytes >> 20, OverflowRing::kLargest >> 20);
  if (output.failure.empty())
    return {};
  // Threads that stopped early did not set the counters back.
  counters_ = {};
  std::fflush(stdout);
  if (fortran_runtime_)
    fortran::flush_standard_output(*fortran_runtime_);
  if (fortran_runtime_ && output.stop)
    fortran::request_stop(*fortran_runtime_, *output.stop);
  return failure("kernel %s failed: %s", kernel, output.failure.c_str());
}

Status Queue::finish_work() {
  Status status = printing_kernel_ ? collect_output() : Status();
  status.also(drain());
  marks_.clear();
  temporaries_.clear();
  for (const char *memory : device_temporaries_)
    device_.memory.give_back(memory);
  device_temporaries_.clear();
  busy_ = false;
  return status;
}

} // namespace davit
