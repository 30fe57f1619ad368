#include "libomptarget/observers/ompt_trace.h"

#include "libomptarget/lifecycle/threads.h"
#include "libomptarget/support/process_threads.h"

#include <cstring>
#include <string_view>
#include <unistd.h>
#include <utility>

extern "C" double omp_get_wtime();

namespace davit {
namespace {

constexpr size_t kRecordBytes = sizeof(ompt_record_ompt_t);

constexpr uint64_t bit(unsigned type) { return type < 64 ? uint64_t{1} << type : 0; }

constexpr uint64_t kPlainTypes = bit(ompt_callback_target) | bit(ompt_callback_target_data_op) |
                                 bit(ompt_callback_target_submit);
constexpr uint64_t kEmiTypes = bit(ompt_callback_target_emi) |
                               bit(ompt_callback_target_data_op_emi) |
                               bit(ompt_callback_target_submit_emi);

// A cursor is a record's address.
int advance_cursor(ompt_device_t *, ompt_buffer_t *buffer, size_t size,
                   ompt_buffer_cursor_t current, ompt_buffer_cursor_t *next) {
  if (current + 2 * kRecordBytes > reinterpret_cast<uintptr_t>(buffer) + size)
    return 0;
  *next = current + kRecordBytes;
  return 1;
}

double translate_time(ompt_device_t *, ompt_device_time_t time) {
  const auto age = static_cast<int64_t>(lifecycle::monotonic_ns() - time);
  return omp_get_wtime() - 1e-9 * static_cast<double>(age);
}

} // namespace

ompt_interface_fn_t DeviceTrace::entry_point(const char *name) {
  // The cast to the standard's type checks each signature.
#define OFFER(entry, ...)                                                                          \
  if (std::string_view(name) == #entry)                                                            \
    return reinterpret_cast<ompt_interface_fn_t>(static_cast<entry##_t>(__VA_ARGS__));
  OFFER(ompt_get_device_num_procs, [](ompt_device_t *device) { return of(device).processors_; })
  OFFER(ompt_get_device_time, [](ompt_device_t *) { return lifecycle::monotonic_ns(); })
  OFFER(ompt_translate_time, translate_time)
  OFFER(ompt_set_trace_ompt, [](ompt_device_t *device, unsigned enable, unsigned type) {
    return of(device).select(enable != 0, type);
  })
  OFFER(ompt_set_trace_native, [](ompt_device_t *, int, int) { return ompt_set_never; })
  OFFER(ompt_start_trace,
        [](ompt_device_t *device, ompt_callback_buffer_request_t request,
           ompt_callback_buffer_complete_t complete) -> int {
          return of(device).start(request, complete);
        })
  OFFER(ompt_pause_trace, [](ompt_device_t *device, int pause) {
    const std::lock_guard lock(of(device).mutex_);
    of(device).paused_ = pause != 0;
    return 1;
  })
  OFFER(ompt_flush_trace, [](ompt_device_t *device) {
    of(device).flush();
    return 1;
  })
  OFFER(ompt_stop_trace, [](ompt_device_t *device) {
    of(device).stop();
    return 1;
  })
  OFFER(ompt_advance_buffer_cursor, advance_cursor)
  OFFER(ompt_get_record_type,
        [](ompt_buffer_t *, ompt_buffer_cursor_t) { return ompt_record_ompt; })
  OFFER(ompt_get_record_ompt, [](ompt_buffer_t *, ompt_buffer_cursor_t current) {
    return reinterpret_cast<ompt_record_ompt_t *>(current);
  })
#undef OFFER
  return nullptr;
}

ompt_set_result_t DeviceTrace::select(bool enable, unsigned type) {
  const uint64_t all = enable ? kPlainTypes : kPlainTypes | kEmiTypes;
  const uint64_t types = type == 0 ? all : bit(type) & (kPlainTypes | kEmiTypes);
  const std::lock_guard lock(mutex_);
  selected_ = enable ? selected_ | types : selected_ & ~types;
  return types != 0 ? ompt_set_always : ompt_set_never;
}

bool DeviceTrace::start(ompt_callback_buffer_request_t request,
                        ompt_callback_buffer_complete_t complete) {
  const std::lock_guard lock(mutex_);
  if (!request || !complete)
    return false;
  flush();
  request_ = request;
  complete_ = complete;
  paused_ = false;
  return true;
}

void DeviceTrace::add(ompt_record_ompt_t record, ompt_callbacks_t emi_type) {
  const std::lock_guard lock(mutex_);
  if (!request_ || paused_ || !(selected_ & (bit(record.type) | bit(emi_type))))
    return;
  if (selected_ & bit(emi_type))
    record.type = emi_type;
  record.thread_id = static_cast<ompt_id_t>(thread_id());
  if (!buffer_) {
    capacity_ = 0;
    request_(number_, &buffer_, &capacity_);
  }
  if (buffer_ && used_ + kRecordBytes <= capacity_) {
    std::memcpy(static_cast<char *>(buffer_) + used_, &record, kRecordBytes);
    used_ += kRecordBytes;
  }
  if (used_ + kRecordBytes > capacity_)
    flush();
}

void DeviceTrace::flush() {
  const std::lock_guard lock(mutex_);
  if (ompt_buffer_t *full = std::exchange(buffer_, nullptr))
    complete_(number_, full, std::exchange(used_, 0), reinterpret_cast<uintptr_t>(full), 1);
}

void DeviceTrace::stop() {
  const std::lock_guard lock(mutex_);
  request_ = nullptr;
  flush();
}

} // namespace davit
