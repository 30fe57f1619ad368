// Finds a short sequence of launches that a queue is given over and over.
#pragma once

#include <davit/plugin.h>

#include <array>
#include <vector>

namespace davit::cuda {

/// A copy of all that one launch says.
struct KeptLaunch {
  void assign(davit_kernel *to_kernel, const davit_launch &launch) {
    kernel = to_kernel;
    groups = std::to_array(launch.groups);
    group_size = std::to_array(launch.group_size);
    group_memory_bytes = launch.dynamic_group_memory_bytes;
    sizes.assign(launch.argument_sizes, launch.argument_sizes + launch.argument_count);
    bytes.clear();
    for (size_t i = 0; i < sizes.size(); ++i) {
      const auto *argument = static_cast<const char *>(launch.arguments[i]);
      bytes.insert(bytes.end(), argument, argument + sizes[i]);
    }
  }
  std::vector<void *> arguments() {
    std::vector<void *> pointers;
    for (char *next = bytes.data(); const size_t size : sizes) {
      pointers.push_back(next);
      next += size;
    }
    return pointers;
  }
  bool operator==(const KeptLaunch &) const = default;

  davit_kernel *kernel = nullptr;
  std::array<uint32_t, 3> groups{};
  std::array<uint32_t, 3> group_size{};
  uint32_t group_memory_bytes = 0;
  std::vector<char> bytes;
  std::vector<size_t> sizes;
};

class Repeats {
public:
  static constexpr size_t kLongestPeriod = 16;

  /// The shortest period with which the last `enough` launches have repeated, or 0.
  size_t note(const KeptLaunch &launch, size_t enough) {
    size_t found = 0;
    for (size_t period = kLongestPeriod; period > 0; --period) {
      size_t &run = runs_[period - 1];
      run = back(period) == launch ? run + 1 : 0;
      if (run >= enough)
        found = period;
    }
    recent_[count_++ % kLongestPeriod] = launch;
    return found;
  }
  /// The launches to expect next: whole periods, and no fewer than `least`.
  std::vector<KeptLaunch> expected(size_t period, size_t least) const {
    std::vector<KeptLaunch> launches;
    while (launches.size() < least)
      for (size_t distance = period; distance > 0; --distance)
        launches.push_back(back(distance));
    return launches;
  }
  void start_again() { runs_ = {}; }

private:
  const KeptLaunch &back(size_t distance) const {
    return recent_[(count_ - distance) % kLongestPeriod];
  }

  std::array<KeptLaunch, kLongestPeriod> recent_;
  std::array<size_t, kLongestPeriod> runs_{};
  size_t count_ = 0;
};

} // namespace davit::cuda
