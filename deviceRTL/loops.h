// What all schedules share. Clang numbers iterations upwards from zero in steps of one, so its four
// integer types have one unsigned implementation.
#pragma once

#include "deviceRTL/thread.h"

namespace davit {

/// GPUs divide in software, several times faster in 32 bits.
DAVIT_INLINE uint64_t divide(uint64_t dividend, uint64_t divisor) {
  if (!__davit_is_cpu_shape() && (dividend | divisor) >> 32 == 0) [[likely]]
    return static_cast<uint32_t>(dividend) / static_cast<uint32_t>(divisor);
  return dividend / divisor;
}

/// One of those that a loop is divided among.
struct Worker {
  uint64_t id;
  uint64_t count;
};

struct Range {
  uint64_t begin;
  uint64_t end;
};

DAVIT_INLINE Worker as_thread() {
  return in_team() ? Worker{this_thread().id, this_thread().team_size} : Worker{0, 1};
}

/// Blocks differ in length by at most one. An empty one lies at the end of the loop.
DAVIT_INLINE Range block_of(Range loop, Worker worker) {
  const uint64_t length = divide(loop.end - loop.begin, worker.count);
  const uint64_t longer = loop.end - loop.begin - length * worker.count;
  const uint64_t begin = loop.begin + worker.id * length + min(worker.id, longer);
  return {begin, begin + length + (worker.id < longer)};
}

} // namespace davit
