// Events, which are pooled because the driver is slow to make them, and their times.
#pragma once

#include "plugins/cuda/api.h"

#include <mutex>
#include <vector>

struct davit_event {
  davit_device &device;
  CUevent start; ///< Only for an operation of a timed queue.
  CUevent end;
};

namespace davit::cuda {

class EventPool {
public:
  /// The device's context must be current.
  Result<davit_event *> take(davit_device &device, bool timed);
  /// The event may be pending: a stream that waits for it keeps to the work recorded back then.
  void put_back(davit_event *event);
  Status close();

private:
  std::mutex mutex_;
  std::vector<davit_event *> untimed_, timed_;
};

/// CUDA gives only the time between two events, as a float. To keep that precise, times are
/// measured from a recent anchor event, whose own time is known.
class DeviceClock {
public:
  /// The device's context must be current, and `event` finished.
  Result<uint64_t> time_of(CUevent event);
  Status close();

private:
  Status move_anchor();

  std::mutex mutex_;
  CUstream stream_ = nullptr;
  CUevent anchor_ = nullptr;
  /// Far from zero, since events may be older than the first anchor.
  int64_t anchor_time_ = int64_t{1} << 50;
};

Status event_query(davit_event *event, int *finished);
Status event_wait(davit_event *event);
Status event_times(davit_event *event, uint64_t *start, uint64_t *end);
Status event_release(davit_event *event);

} // namespace davit::cuda
