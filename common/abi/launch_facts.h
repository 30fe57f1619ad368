// What the runtime can work out about one launch of a kernel, and what must hold before it chooses
// a specialised variant. Stored in users' binaries: see image_codec.cpp before changing anything.
#pragma once

#include "common/abi/formula.h"

namespace davit {

inline constexpr uint32_t kNoStep = UINT32_MAX;
/// The most threads in a launch of a single-pass variant, whose indices have 32 bits.
inline constexpr uint64_t kLargestSinglePass = INT32_MAX;

/// A capture that points to memory which the kernel uses.
struct ArrayUse {
  uint32_t argument = 0;
  uint32_t alignment = 1;
  bool is_written = false;

  bool operator==(const ArrayUse &) const = default;
  template <class Self, class Archive> static void members(Self &self, Archive &archive) {
    archive(self.argument, self.alignment, self.is_written);
  }
};

/// A firstprivate object, of which the kernel takes the 64-bit words at these offsets and not the
/// address.
struct InlinedCapture {
  uint32_t argument = 0;
  std::vector<uint32_t> offsets;

  bool operator==(const InlinedCapture &) const = default;
  template <class Self, class Archive> static void members(Self &self, Archive &archive) {
    archive(self.argument, self.offsets);
  }
};

struct LaunchFacts {
  /// Their words count as further captures, in order, after the region's own `capture_count`.
  std::vector<InlinedCapture> inlined;
  uint32_t capture_count = 0;

  Formula formula;

  // Steps of the formula, or kNoStep.
  uint32_t iterations = kNoStep;      ///< Of the `distribute` loop.
  uint32_t team_iterations = kNoStep; ///< Of the longest loop that one team's threads share.
  /// What every parallel region asks for, or 0 for any number. A team must not have more.
  uint32_t region_threads = kNoStep;

  /// Assumes that no thread, or team, has more than one of `iterations`.
  bool is_single_pass = false;
  /// Assumes that each has its alignment, and that one which is written overlaps no other.
  std::vector<ArrayUse> arrays;

  bool has_assumptions() const { return is_single_pass || !arrays.empty(); }

  bool operator==(const LaunchFacts &) const = default;
  template <class Self, class Archive> static void members(Self &self, Archive &archive) {
    archive(self.inlined, self.capture_count, self.formula, self.iterations, self.team_iterations,
            self.region_threads, self.is_single_pass, self.arrays);
  }
};

} // namespace davit
