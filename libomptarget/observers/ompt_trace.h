// OMPT's tracing of one device: records go into buffers that the tool provides and gets back.
#pragma once

#include <omp-tools.h>

#include <cstdint>
#include <mutex>

namespace davit {

/// Its address is the tool's ompt_device_t.
class DeviceTrace {
public:
  DeviceTrace(int device_number, int processors)
      : number_(device_number), processors_(processors) {}

  /// The lookup function that the tool gets with the device.
  static ompt_interface_fn_t entry_point(const char *name);

  /// Does nothing unless the tool is tracing this type of event, or its _emi form.
  void add(ompt_record_ompt_t record, ompt_callbacks_t emi_type);
  void stop();

private:
  static DeviceTrace &of(ompt_device_t *device) { return *static_cast<DeviceTrace *>(device); }
  ompt_set_result_t select(bool enable, unsigned type);
  bool start(ompt_callback_buffer_request_t request, ompt_callback_buffer_complete_t complete);
  void flush();

  const int number_;
  const int processors_;
  /// Recursive, because the tool's buffer callbacks may call the entry points.
  std::recursive_mutex mutex_;
  uint64_t selected_ = 0;
  bool paused_ = false;
  ompt_callback_buffer_request_t request_ = nullptr;
  ompt_callback_buffer_complete_t complete_ = nullptr;
  ompt_buffer_t *buffer_ = nullptr;
  size_t capacity_ = 0;
  size_t used_ = 0;
};

} // namespace davit
