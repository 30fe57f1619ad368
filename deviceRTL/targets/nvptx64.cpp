// The primitives on NVIDIA GPUs.
#include "deviceRTL/primitives.h"

namespace davit::hardware {

#define DAVIT_REGISTER(name, dimension)                                                            \
  ((dimension) == 0   ? __nvvm_read_ptx_sreg_##name##_x()                                          \
   : (dimension) == 1 ? __nvvm_read_ptx_sreg_##name##_y()                                          \
                      : __nvvm_read_ptx_sreg_##name##_z())

uint32_t thread_id(int dimension) { return DAVIT_REGISTER(tid, dimension); }
uint32_t group_size(int dimension) { return DAVIT_REGISTER(ntid, dimension); }
uint32_t group_id(int dimension) { return DAVIT_REGISTER(ctaid, dimension); }
uint32_t group_count(int dimension) { return DAVIT_REGISTER(nctaid, dimension); }

void group_barrier() { __syncthreads(); }

uint32_t warp_size() { return 32; }

uint32_t shuffle_down(uint64_t lanes, uint32_t value, uint32_t distance, uint32_t width) {
  return __nvvm_shfl_sync_down_i32(lanes, value, distance, (32 - width) << 8 | 31);
}

uint64_t ballot(uint64_t lanes, bool vote) { return __nvvm_vote_ballot_sync(lanes, vote); }

void device_fence() { __nvvm_membar_gl(); }
void group_fence() { __nvvm_membar_cta(); }
void pause() { asm volatile("nanosleep.u32 20;"); }

// Thousands of threads that try again at once would starve the holder, for minutes.
void back_off(uint32_t attempts) {
  constexpr uint32_t kMostDoublings = 13;
  const uint32_t nanoseconds = 32U << (attempts < kMostDoublings ? attempts : kMostDoublings);
  asm volatile("nanosleep.u32 %0;" : : "r"(nanoseconds));
}

double tick_seconds() { return 1e-9; }
uint64_t ticks() { return __nvvm_read_ptx_sreg_globaltimer(); }

} // namespace davit::hardware
