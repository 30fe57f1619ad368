// Finds the best team size for a kernel that is launched again and again with the same work, by
// timing a few of those launches. Only for kernels whose results cannot depend on it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace davit {

class TeamSizeTuner {
public:
  struct Launch {
    uint64_t iterations;
    uint32_t usual_threads;
    uint32_t most_threads;
    bool can_be_timed;
  };
  struct Choice {
    uint32_t threads;
    bool is_trial = false; ///< The caller must then call `record`.
  };

  /// Launches before the first trial. A kernel that runs only a few times never has one.
  static constexpr uint32_t kWarmUp = 12;
  static constexpr uint32_t kSamples = 4;
  /// Below this, the time of a launch says more about the driver than about the kernel.
  static constexpr uint64_t kShortestNs = 40'000;

  /// Never waits: while one thread has a trial, the others get the usual size.
  Choice choose(const Launch &launch);
  void record(uint64_t nanoseconds);

private:
  /// The usual size first.
  struct Candidate {
    uint32_t threads = 0;
    uint32_t samples = 0;
    uint64_t fastest = UINT64_MAX;
    uint64_t slowest = 0;
  };

  Choice choose_alone(const Launch &launch);
  void list_candidates(const Launch &launch);

  std::atomic<bool> is_busy_ = false;
  uint64_t iterations_ = 0;
  uint32_t repeats_ = 0;
  uint32_t settled_ = 0;
  std::array<Candidate, 5> candidates_;
  uint32_t count_ = 0; ///< Of those that may still win.
  uint32_t turn_ = 0;
};

} // namespace davit
