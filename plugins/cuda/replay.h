// Gives a stream repeated launches as one graph, which costs the host a tenth as much for each.
//
// A launch that is the next one of the graph is held back until the graph is complete. Any other
// use of the queue first releases those, one by one.
#pragma once

#include "plugins/cuda/devices.h"
#include "plugins/cuda/repeats.h"

#include <chrono>

namespace davit::cuda {

class Replay {
public:
  Replay(davit_device &device, CUstream stream) : device_(device), stream_(stream) {}

  Status launch(davit_kernel *kernel, const davit_launch &launch);
  /// To be called before any other work is queued or waited for.
  Status interrupt() {
    last_launch_ = {};
    return held_ > 0 ? release_held() : Status();
  }
  Status drop_graph();

private:
  using Clock = std::chrono::steady_clock;

  Status launch_in_run(davit_kernel *kernel, const davit_launch &launch);
  Status release_held();
  Status make_graph(size_t period);

  davit_device &device_;
  CUstream stream_;
  Clock::time_point last_launch_;
  KeptLaunch current_;
  Repeats repeats_;
  size_t enough_repeats_ = 32;

  CUgraphExec graph_ = nullptr;
  std::vector<KeptLaunch> steps_;
  uint64_t modules_changed_ = 0; ///< When it was made.
  size_t replays_ = 0;
  size_t held_ = 0;
};

/// The context must be current.
Status launch_now(CUstream stream, davit_kernel *kernel, const davit_launch &launch);

} // namespace davit::cuda
