#include "plugins/cuda/block_kernel.h"

#include <algorithm>
#include <array>

namespace davit::cuda {
namespace {

constexpr uint64_t kThreads = 256;
constexpr uint64_t kMostGroups = 4096;

// The threads stride over the block's units, which are bytes or 32-bit words.
constexpr const char *kPtx = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry davit_copy_block(
    .param .u64 unit_bytes, .param .u64 units, .param .u64 units_in_row, .param .u64 rows,
    .param .u64 to, .param .u64 to_row_stride, .param .u64 to_plane_stride,
    .param .u64 from, .param .u64 from_row_stride, .param .u64 from_plane_stride) {
  .reg .u32 %group, %groups, %threads, %thread, %value;
  .reg .u64 %index, %step, %unit_bytes, %units, %width, %height, %x, %row, %y, %z, %t, %to, %from;
  .reg .pred %done, %words;
  ld.param.u64 %unit_bytes, [unit_bytes];
  ld.param.u64 %units, [units];
  ld.param.u64 %width, [units_in_row];
  ld.param.u64 %height, [rows];
  setp.eq.u64 %words, %unit_bytes, 4;
  mov.u32 %group, %ctaid.x;
  mov.u32 %groups, %nctaid.x;
  mov.u32 %threads, %ntid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %thread, %group, %threads, %thread;
  cvt.u64.u32 %index, %thread;
  mul.wide.u32 %step, %groups, %threads;
next:
  setp.ge.u64 %done, %index, %units;
  @%done ret;
  div.u64 %row, %index, %width;
  mul.lo.u64 %t, %row, %width;
  sub.u64 %x, %index, %t;
  div.u64 %z, %row, %height;
  mul.lo.u64 %t, %z, %height;
  sub.u64 %y, %row, %t;
  ld.param.u64 %to, [to];
  mad.lo.u64 %to, %x, %unit_bytes, %to;
  ld.param.u64 %t, [to_row_stride];
  mad.lo.u64 %to, %y, %t, %to;
  ld.param.u64 %t, [to_plane_stride];
  mad.lo.u64 %to, %z, %t, %to;
  ld.param.u64 %from, [from];
  mad.lo.u64 %from, %x, %unit_bytes, %from;
  ld.param.u64 %t, [from_row_stride];
  mad.lo.u64 %from, %y, %t, %from;
  ld.param.u64 %t, [from_plane_stride];
  mad.lo.u64 %from, %z, %t, %from;
  @%words ld.u32 %value, [%from];
  @!%words ld.u8 %value, [%from];
  @%words st.u32 [%to], %value;
  @!%words st.u8 [%to], %value;
  add.u64 %index, %index, %step;
  bra next;
})";

} // namespace

Result<CUfunction> BlockKernel::function() {
  const std::scoped_lock lock(mutex_);
  if (!module_)
    DAVIT_TRY(CU_CALL(WAITS, cuModuleLoadDataEx, &module_, kPtx, 0, nullptr, nullptr));
  if (!function_)
    DAVIT_TRY(CU_CALL(WAITS, cuModuleGetFunction, &function_, module_, "davit_copy_block"));
  return function_;
}

Status BlockKernel::launch(CUstream stream, const davit_block &block) {
  Result<CUfunction> kernel = function();
  if (!kernel.ok())
    return failure(DAVIT_ERROR_UNSUPPORTED, "%s", kernel.status().text().c_str());
  const uint64_t to = device_pointer(block.to);
  const uint64_t from = device_pointer(block.from);
  const uint64_t all_bits = block.row_bytes | to | block.to_row_stride | block.to_plane_stride |
                            from | block.from_row_stride | block.from_plane_stride;
  const uint64_t unit_bytes = all_bits % sizeof(uint32_t) == 0 ? sizeof(uint32_t) : 1;
  const uint64_t units_in_row = block.row_bytes / unit_bytes;
  const uint64_t units = units_in_row * block.rows * block.planes;
  std::array<uint64_t, 10> values{unit_bytes,
                                  units,
                                  units_in_row,
                                  block.rows,
                                  to,
                                  block.to_row_stride,
                                  block.to_plane_stride,
                                  from,
                                  block.from_row_stride,
                                  block.from_plane_stride};
  std::array<void *, values.size()> arguments{};
  std::ranges::transform(values, arguments.begin(), [](uint64_t &value) { return &value; });
  const uint64_t groups = std::min((units + kThreads - 1) / kThreads, kMostGroups);
  return CU_CALL(WAITS, cuLaunchKernel, *kernel, groups, 1, 1, kThreads, 1, 1, 0, stream,
                 arguments.data(), nullptr);
}

Status BlockKernel::close() { return module_ ? CU_CALL(WAITS, cuModuleUnload, module_) : Status(); }

} // namespace davit::cuda
