// Turns kernel timestamps into nanoseconds that do not wrap.
#pragma once

#include <cmath>
#include <cstdint>
#include <mutex>
#include <optional>

namespace davit::level_zero {

/// The counter has only 32 bits on most GPUs and wraps every few minutes. The host's clock tells
/// how often it has, provided that a command starts within half a wrap of being queued.
class DeviceClock {
public:
  struct Interval {
    uint64_t start;
    uint64_t end;
  };

  DeviceClock(uint64_t ticks_per_second, uint32_t valid_bits)
      : tick_ns_(1e9 / static_cast<double>(ticks_per_second)),
        mask_(valid_bits < 64 ? (uint64_t{1} << valid_bits) - 1 : UINT64_MAX) {}

  /// `queued_ns` is the host's monotonic time when the command was queued.
  Interval to_nanoseconds(Interval ticks, int64_t queued_ns) {
    const std::lock_guard lock(mutex_);
    // The origin leaves room for commands that were queued earlier but are asked about later.
    if (!anchor_)
      anchor_ = Anchor{ticks.start, queued_ns, to_ticks(queued_ns + kDayNs)};
    const int64_t expected = to_ticks(queued_ns - anchor_->queued_ns);
    const uint64_t late =
        (ticks.start - anchor_->counter - static_cast<uint64_t>(expected)) & mask_;
    const auto error = static_cast<int64_t>(late > mask_ / 2 ? late | ~mask_ : late);
    const int64_t start = anchor_->unwrapped + expected + error;
    // Following the latest command keeps the drift between the two clocks from adding up.
    anchor_ = Anchor{ticks.start, queued_ns, start};
    return {to_ns(start), to_ns(start + static_cast<int64_t>((ticks.end - ticks.start) & mask_))};
  }

private:
  static constexpr int64_t kDayNs = int64_t{86'400} * 1'000'000'000;

  struct Anchor {
    uint64_t counter;
    int64_t queued_ns;
    int64_t unwrapped;
  };

  int64_t to_ticks(int64_t ns) const { return std::llround(static_cast<double>(ns) / tick_ns_); }
  uint64_t to_ns(int64_t ticks) const {
    return static_cast<uint64_t>(static_cast<double>(ticks) * tick_ns_);
  }

  double tick_ns_;
  uint64_t mask_;
  std::mutex mutex_;
  std::optional<Anchor> anchor_;
};

} // namespace davit::level_zero
