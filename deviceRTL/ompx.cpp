// The kernel language of ompx.h.
#include "deviceRTL/thread.h"

namespace davit {
namespace {

template <class T> DAVIT_INLINE T shuffle_down(uint64_t lanes, T value, unsigned by, int width) {
  __davit_asks_for_warps();
  if (static_cast<uint32_t>(width) > hardware::warp_size() && by >= hardware::warp_size())
    fail("ompx_shfl_down_sync reaches beyond this device's warps");
  uint32_t words[sizeof value / sizeof(uint32_t)];
  __builtin_memcpy(words, &value, sizeof value);
  for (uint32_t &word : words)
    word = hardware::shuffle_down(lanes, word, by, width);
  __builtin_memcpy(&value, words, sizeof value);
  return value;
}

} // namespace

// Outside a parallel region, every thread of a group may be computing on behalf of the first.
DAVIT_ENTRY int ompx_thread_id(int dimension) {
  return context() != Context::Leader && this_thread().level ? hardware::thread_id(dimension) : 0;
}
DAVIT_ENTRY int ompx_block_dim(int dimension) { return hardware::group_size(dimension); }
DAVIT_ENTRY int ompx_block_id(int dimension) {
  return dimension == 0 ? team_number() : hardware::group_id(dimension);
}
DAVIT_ENTRY int ompx_grid_dim(int dimension) {
  return dimension == 0 ? team_count() : hardware::group_count(dimension);
}

DAVIT_ENTRY void ompx_sync_block(int) { team_barrier(); }
DAVIT_ENTRY void ompx_sync_block_acq_rel() { team_barrier(); }
DAVIT_ENTRY void ompx_sync_block_divergent(int) { team_barrier(); }

DAVIT_ENTRY uint64_t ompx_ballot_sync(uint64_t lanes, int vote) {
  __davit_asks_for_warps();
  return hardware::ballot(lanes, vote);
}
DAVIT_ENTRY int ompx_shfl_down_sync_i(uint64_t lanes, int value, unsigned by, int width) {
  return shuffle_down(lanes, value, by, width);
}
DAVIT_ENTRY float ompx_shfl_down_sync_f(uint64_t lanes, float value, unsigned by, int width) {
  return shuffle_down(lanes, value, by, width);
}
DAVIT_ENTRY long ompx_shfl_down_sync_l(uint64_t lanes, long value, unsigned by, int width) {
  return shuffle_down(lanes, value, by, width);
}
DAVIT_ENTRY double ompx_shfl_down_sync_d(uint64_t lanes, double value, unsigned by, int width) {
  return shuffle_down(lanes, value, by, width);
}

} // namespace davit
