// The primitives on AMD GPUs, for waves of 32 and of 64.
#include "common/abi/amdgpu_arguments.h"
#include "deviceRTL/primitives.h"

namespace davit::hardware {
namespace {

/// How the hidden kernel arguments of code objects 5 and 6 begin.
struct HiddenArguments {
  uint32_t group_count[3];
  uint16_t group_size[3];
};

auto *hidden() {
  return (const HiddenArguments [[clang::address_space(4)]] *)__builtin_amdgcn_implicitarg_ptr();
}

} // namespace

#define DAVIT_REGISTER(name, dimension)                                                            \
  ((dimension) == 0   ? __builtin_amdgcn_##name##_x()                                              \
   : (dimension) == 1 ? __builtin_amdgcn_##name##_y()                                              \
                      : __builtin_amdgcn_##name##_z())

uint32_t thread_id(int dimension) { return DAVIT_REGISTER(workitem_id, dimension); }
uint32_t group_size(int dimension) { return hidden()->group_size[dimension]; }
uint32_t group_id(int dimension) { return DAVIT_REGISTER(workgroup_id, dimension); }
uint32_t group_count(int dimension) { return hidden()->group_count[dimension]; }

void group_barrier() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}

uint32_t warp_size() { return __builtin_amdgcn_wavefrontsize(); }

uint32_t shuffle_down(uint64_t, uint32_t value, uint32_t distance, uint32_t width) {
  const uint32_t lane = __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0));
  const uint32_t source = (lane & (width - 1)) + distance < width ? lane + distance : lane;
  return __builtin_amdgcn_ds_bpermute(source * sizeof value, value);
}

uint64_t ballot(uint64_t lanes, bool vote) { return lanes & __builtin_amdgcn_ballot_w64(vote); }

void device_fence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "agent"); }
void group_fence() { __builtin_amdgcn_fence(__ATOMIC_SEQ_CST, "workgroup"); }
void pause() { __builtin_amdgcn_s_sleep(1); }
void back_off(uint32_t) { pause(); }

double tick_seconds() {
  auto *words = (const uint64_t [[clang::address_space(4)]] *)hidden();
  const uint64_t hertz = words[kAmdClockHertzOffset / sizeof(uint64_t)];
  return 1.0 / static_cast<double>(hertz);
}

uint64_t ticks() { return __builtin_readsteadycounter(); }

} // namespace davit::hardware
