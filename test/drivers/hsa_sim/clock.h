// The one clock of the simulated system and its GPUs.
#pragma once

#include <chrono>
#include <cstdint>

namespace davit::sim {

inline constexpr uint64_t kTicksPerSecond = 100'000'000;
using Ticks = std::chrono::duration<uint64_t, std::ratio<1, kTicksPerSecond>>;

inline uint64_t ticks_now() {
  return std::chrono::duration_cast<Ticks>(std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

} // namespace davit::sim
