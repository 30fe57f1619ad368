#include "plugins/cuda/download_kernel.h"

#include <array>

namespace davit::cuda {
namespace {

constexpr size_t kLargestCopy = size_t{64} << 10;
constexpr uint32_t kThreads = 256;

// Each thread copies one 32-bit word.
constexpr const char *kPtx = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry davit_download(.param .u64 to, .param .u64 from, .param .u64 size) {
  .reg .u32 %group, %threads, %thread, %word;
  .reg .u64 %offset, %to, %from, %size;
  .reg .pred %beyond;
  mov.u32 %group, %ctaid.x;
  mov.u32 %threads, %ntid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %thread, %group, %threads, %thread;
  mul.wide.u32 %offset, %thread, 4;
  ld.param.u64 %size, [size];
  setp.ge.u64 %beyond, %offset, %size;
  @%beyond ret;
  ld.param.u64 %to, [to];
  ld.param.u64 %from, [from];
  add.u64 %to, %to, %offset;
  add.u64 %from, %from, %offset;
  ld.u32 %word, [%from];
  st.u32 [%to], %word;
  ret;
})";

} // namespace

void DownloadKernel::load() {
  if (tried_.exchange(true))
    return;
  CUfunction function = nullptr;
  Status status = CU_CALL(WAITS, cuModuleLoadDataEx, &module_, kPtx, 0, nullptr, nullptr);
  if (status.ok())
    status = CU_CALL(WAITS, cuModuleGetFunction, &function, module_, "davit_download");
  if (status.ok())
    function_ = function;
  else
    trace("small downloads will use the copy engine: %s", status.text().c_str());
}

Status DownloadKernel::launch(CUstream stream, void *to, const void *from, size_t size) const {
  std::array<void *, 3> arguments = {static_cast<void *>(&to), static_cast<void *>(&from), &size};
  const size_t groups = (size / sizeof(uint32_t) + kThreads - 1) / kThreads;
  return CU_CALL(WAITS, cuLaunchKernel, function_.load(), groups, 1, 1, kThreads, 1, 1, 0, stream,
                 arguments.data(), nullptr);
}

Status DownloadKernel::close() {
  return module_ ? CU_CALL(WAITS, cuModuleUnload, module_) : Status();
}

void DownloadKernel::add_destination(const void *memory, size_t size) {
  const std::scoped_lock lock(mutex_);
  starts_by_end_[device_pointer(memory) + size] = device_pointer(memory);
}

void DownloadKernel::remove_destination(const void *memory) {
  const std::scoped_lock lock(mutex_);
  std::erase_if(starts_by_end_,
                [&](const auto &range) { return range.second == device_pointer(memory); });
}

bool DownloadKernel::suits(const void *to, const void *from, size_t size) {
  if (size == 0 || size > kLargestCopy || !function_ ||
      (device_pointer(to) | device_pointer(from) | size) % sizeof(uint32_t) != 0)
    return false;
  const std::scoped_lock lock(mutex_);
  const auto range = starts_by_end_.lower_bound(device_pointer(to) + size);
  return range != starts_by_end_.end() && range->second <= device_pointer(to);
}

} // namespace davit::cuda
