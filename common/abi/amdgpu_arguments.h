// What the amdgpu plugin appends to the hidden arguments of a kernel that davit-link built, as far
// as the kernel's size of arguments has room. Stored in users' binaries: add, never change.
#pragma once

#include <stdint.h>

namespace davit {

/// Offsets from the start of the hidden arguments, of which LLVM defines 256 bytes.
inline constexpr uint32_t kAmdClockHertzOffset = 256;  ///< The steady counter's rate, in 64 bits.
inline constexpr uint32_t kAmdAllocationsOffset = 264; ///< An AmdAllocation for each parameter.

/// The block of the GPU's own memory that a parameter points into; all zero if there is none.
struct AmdAllocation {
  uint64_t begin;
  uint64_t size;
};

} // namespace davit
