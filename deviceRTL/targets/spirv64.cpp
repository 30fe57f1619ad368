// The primitives on SPIR-V. A device runs only the kernels whose instructions it has.
#include "deviceRTL/primitives.h"

// davit-link turns calls of these into instructions.
[[gnu::const]] size_t get_local_id(unsigned dimension);
[[gnu::const]] size_t get_local_size(unsigned dimension);
[[gnu::const]] size_t get_group_id(unsigned dimension);
[[gnu::const]] size_t get_num_groups(unsigned dimension);
[[gnu::const]] uint32_t get_max_sub_group_size();
[[gnu::const]] uint32_t get_sub_group_local_id();
uint32_t __spirv_GroupNonUniformShuffle(int scope, uint32_t value, uint32_t lane);
/// The first 64 lanes of its result.
uint64_t __spirv_GroupNonUniformBallot(int scope, bool vote);
uint64_t __spirv_ReadClockKHR(int scope);
using GlobalWord = uint32_t [[clang::address_space(1)]];
uint32_t __spirv_AtomicIAdd(GlobalWord *word, int scope, int semantics, uint32_t amount);
uint32_t __spirv_AtomicLoad(GlobalWord *word, int scope, int semantics);
void __spirv_AtomicStore(GlobalWord *word, int scope, int semantics, uint32_t value);
void __spirv_ControlBarrier(int execution_scope, int memory_scope, int semantics);
void __spirv_MemoryBarrier(int memory_scope, int semantics);

namespace davit::hardware {
namespace {

constexpr int kDeviceScope = 1;
constexpr int kGroupScope = 2;
constexpr int kSubGroupScope = 3;
/// WorkgroupMemory and CrossWorkgroupMemory.
constexpr int kAllMemory = 0x100 | 0x200;
constexpr int kAcquire = 0x2 | kAllMemory;
constexpr int kRelease = 0x4 | kAllMemory;
constexpr int kAcquireRelease = 0x8 | kAllMemory;
constexpr int kSequential = 0x10 | kAllMemory;

} // namespace

#define DAVIT_QUERY(name, dimension)                                                               \
  ((dimension) == 0 ? name(0) : (dimension) == 1 ? name(1) : name(2))

uint32_t thread_id(int dimension) { return DAVIT_QUERY(get_local_id, dimension); }
uint32_t group_size(int dimension) { return DAVIT_QUERY(get_local_size, dimension); }
uint32_t group_id(int dimension) { return DAVIT_QUERY(get_group_id, dimension); }
uint32_t group_count(int dimension) { return DAVIT_QUERY(get_num_groups, dimension); }

void group_barrier() { __spirv_ControlBarrier(kGroupScope, kGroupScope, kAcquireRelease); }

uint32_t warp_size() { return get_max_sub_group_size(); }

uint32_t shuffle_down(uint64_t, uint32_t value, uint32_t distance, uint32_t width) {
  const uint32_t lane = get_sub_group_local_id();
  const uint32_t source = (lane & (width - 1)) + distance < width ? lane + distance : lane;
  return __spirv_GroupNonUniformShuffle(kSubGroupScope, value, source);
}

uint64_t ballot(uint64_t lanes, bool vote) {
  return lanes & __spirv_GroupNonUniformBallot(kSubGroupScope, vote);
}

uint32_t add_in_order(uint32_t *word, uint32_t amount) {
  return __spirv_AtomicIAdd((GlobalWord *)word, kDeviceScope, kAcquireRelease, amount);
}
uint32_t load_in_order(uint32_t *word) {
  return __spirv_AtomicLoad((GlobalWord *)word, kDeviceScope, kAcquire);
}
void store_in_order(uint32_t *word, uint32_t value) {
  __spirv_AtomicStore((GlobalWord *)word, kDeviceScope, kRelease, value);
}

void device_fence() { __spirv_MemoryBarrier(kDeviceScope, kSequential); }
void group_fence() { __spirv_MemoryBarrier(kGroupScope, kAcquireRelease); }
void pause() {}
void back_off(uint32_t) {}

double tick_seconds() { return 1.0 / static_cast<double>(launch_value(LaunchValue::ClockHertz)); }
uint64_t ticks() { return __spirv_ReadClockKHR(kDeviceScope); }

} // namespace davit::hardware

extern "C" uint64_t __davit_ticks() { return davit::hardware::ticks(); }
