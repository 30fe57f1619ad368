// What davit-link learned about a kernel, for the runtime to choose its launch geometry from.
// Stored in users' binaries: see image_codec.cpp before changing anything here.
#pragma once

#include <cstdint>

namespace davit {

enum class KernelShape : uint32_t {
  Gpu, ///< Teams of many threads. Runs on any device.
  Cpu  ///< Teams of one thread, each with a contiguous share of the work.
};

struct KernelTraits {
  KernelShape shape = KernelShape::Gpu;
  /// The most threads that the code was compiled for; 0 for no limit.
  uint32_t max_threads = 0;
  /// Together these size LaunchValue::Scratch.
  uint32_t scratch_bytes_per_team = 0;
  uint32_t scratch_bytes_per_thread = 0;

  bool operator==(const KernelTraits &) const = default;

  /// Shows every member to the image reader or writer, in stored order.
  template <class Self, class Archive> static void members(Self &self, Archive &archive) {
    archive(self.shape, self.max_threads, self.scratch_bytes_per_team,
            self.scratch_bytes_per_thread);
  }
};

} // namespace davit
