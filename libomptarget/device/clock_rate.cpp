#include "libomptarget/device/clock_rate.h"

#include "libomptarget/lifecycle/threads.h"

#include <algorithm>

namespace davit {
namespace {

constexpr uint64_t kShortestNs = 20'000'000;
constexpr uint64_t kLongestNs = 2'000'000'000;
constexpr uint64_t kPrecision = 200;

struct Reading {
  uint64_t ticks = 0;
  uint64_t host_ns = 0;
  uint64_t doubt_ns = UINT64_MAX; ///< How far the two may be apart.
};

Result<Reading> best_reading(const std::function<Result<uint64_t>()> &read_ticks) {
  Reading best;
  for (int attempt = 0; attempt < 5; ++attempt) {
    const uint64_t before = lifecycle::monotonic_ns();
    const uint64_t ticks = DAVIT_UNWRAP(read_ticks());
    const uint64_t doubt = (lifecycle::monotonic_ns() - before) / 2;
    if (doubt < best.doubt_ns)
      best = {ticks, before + doubt, doubt};
  }
  return best;
}

} // namespace

// The device is kept busy throughout, since a clock may slow down or stop while it is idle.
Result<uint64_t> measure_clock_rate(const std::function<Result<uint64_t>()> &read_ticks) {
  const Reading first = DAVIT_UNWRAP(best_reading(read_ticks));
  for (;;) {
    const Reading last = DAVIT_UNWRAP(best_reading(read_ticks));
    const uint64_t span = last.host_ns - first.host_ns;
    if (span < std::clamp(kPrecision * (first.doubt_ns + last.doubt_ns), kShortestNs, kLongestNs))
      continue;
    if (last.ticks <= first.ticks)
      return failure(DAVIT_ERROR_UNSUPPORTED,
                     "the device's clock does not advance; time the region from the host");
    return static_cast<uint64_t>(1e9 * static_cast<double>(last.ticks - first.ticks) /
                                 static_cast<double>(span));
  }
}

} // namespace davit
