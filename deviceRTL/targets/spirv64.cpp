// The primitives on SPIR-V 1.2 without extensions, which has neither sub-groups nor a clock.
#include "deviceRTL/primitives.h"

// LLVM's back end knows these by OpenCL C's mangled names.
[[gnu::const]] size_t get_local_id(unsigned dimension);
[[gnu::const]] size_t get_local_size(unsigned dimension);
[[gnu::const]] size_t get_group_id(unsigned dimension);
[[gnu::const]] size_t get_num_groups(unsigned dimension);
void __spirv_ControlBarrier(int execution_scope, int memory_scope, int semantics);
void __spirv_MemoryBarrier(int memory_scope, int semantics);

namespace davit::hardware {
namespace {

constexpr int kDeviceScope = 1;
constexpr int kGroupScope = 2;
/// SequentiallyConsistent, for WorkgroupMemory and CrossWorkgroupMemory.
constexpr int kAllMemory = 0x10 | 0x100 | 0x200;

} // namespace

#define DAVIT_QUERY(name, dimension)                                                               \
  ((dimension) == 0 ? name(0) : (dimension) == 1 ? name(1) : name(2))

uint32_t thread_id(int dimension) { return DAVIT_QUERY(get_local_id, dimension); }
uint32_t group_size(int dimension) { return DAVIT_QUERY(get_local_size, dimension); }
uint32_t group_id(int dimension) { return DAVIT_QUERY(get_group_id, dimension); }
uint32_t group_count(int dimension) { return DAVIT_QUERY(get_num_groups, dimension); }

void group_barrier() { __spirv_ControlBarrier(kGroupScope, kGroupScope, kAllMemory); }

uint32_t warp_size() { return 1; }
uint32_t shuffle_down(uint64_t, uint32_t value, uint32_t, uint32_t) { return value; }

void device_fence() { __spirv_MemoryBarrier(kDeviceScope, kAllMemory); }
void group_fence() { __spirv_MemoryBarrier(kGroupScope, kAllMemory); }
void pause() {}
void back_off(uint32_t) {}

} // namespace davit::hardware
