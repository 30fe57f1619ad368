#include "plugins/cuda/download_kernel.h"

#include <array>
#include <chrono>
#include <cstring>

namespace davit::cuda {
namespace {

constexpr size_t kLargestCopy = size_t{64} << 10;
constexpr uint32_t kThreads = 256;
constexpr size_t kFlags = 64;
constexpr size_t kCacheLine = 64;
constexpr std::chrono::microseconds kLongestSpin(100);

// Each thread copies one 32-bit word. With a flag there is only one group.
constexpr const char *kPtx = R"(
.version 6.0
.target sm_50
.address_size 64
.visible .entry davit_download(.param .u64 to, .param .u64 from, .param .u64 size,
                               .param .u64 flag, .param .u32 value) {
  .reg .u32 %group, %threads, %thread, %word;
  .reg .u64 %offset, %to, %from, %size, %flag;
  .reg .pred %beyond, %done;
  mov.u32 %group, %ctaid.x;
  mov.u32 %threads, %ntid.x;
  mov.u32 %thread, %tid.x;
  mad.lo.u32 %thread, %group, %threads, %thread;
  mul.wide.u32 %offset, %thread, 4;
  ld.param.u64 %size, [size];
  setp.ge.u64 %beyond, %offset, %size;
  @%beyond bra copied;
  ld.param.u64 %to, [to];
  ld.param.u64 %from, [from];
  add.u64 %to, %to, %offset;
  add.u64 %from, %from, %offset;
  ld.u32 %word, [%from];
  st.u32 [%to], %word;
copied:
  ld.param.u64 %flag, [flag];
  setp.eq.u64 %done, %flag, 0;
  @%done ret;
  bar.sync 0;
  setp.ne.u32 %done, %thread, 0;
  @%done ret;
  membar.sys;
  ld.param.u32 %word, [value];
  st.volatile.u32 [%flag], %word;
  ret;
})";

} // namespace

bool DoneFlag::wait_briefly() const {
  const auto end = std::chrono::steady_clock::now() + kLongestSpin;
  while (std::atomic_ref(*word).load(std::memory_order_acquire) != value)
    if (std::chrono::steady_clock::now() > end)
      return false;
  return true;
}

void DownloadKernel::load() {
  if (tried_.exchange(true))
    return;
  CUfunction function = nullptr;
  Status status = CU_CALL(WAITS, cuModuleLoadDataEx, &module_, kPtx, 0, nullptr, nullptr);
  if (status.ok())
    status = CU_CALL(WAITS, cuModuleGetFunction, &function, module_, "davit_download");
  if (status.ok())
    status = CU_CALL(WAITS, cuMemHostAlloc, &flag_memory_, kFlags * kCacheLine,
                     CU_MEMHOSTALLOC_DEVICEMAP);
  if (!status.ok())
    return trace("small downloads will use the copy engine: %s", status.text().c_str());
  std::memset(flag_memory_, 0, kFlags * kCacheLine);
  for (size_t i = 0; i < kFlags; ++i)
    put_back({static_cast<uint32_t *>(flag_memory_) + (i * kCacheLine / sizeof(uint32_t))});
  function_ = function;
}

DoneFlag DownloadKernel::take_flag() {
  const std::scoped_lock lock(mutex_);
  if (spare_flags_.empty())
    return {};
  const DoneFlag flag = spare_flags_.back();
  spare_flags_.pop_back();
  return flag;
}

void DownloadKernel::put_back(DoneFlag flag) {
  if (const std::scoped_lock lock(mutex_); flag.word)
    spare_flags_.push_back(flag);
}

Status DownloadKernel::launch(CUstream stream, void *to, const void *from, size_t size,
                              DoneFlag flag) const {
  std::array<void *, 5> arguments = {static_cast<void *>(&to), static_cast<void *>(&from), &size,
                                     static_cast<void *>(&flag.word), &flag.value};
  const size_t words = size / sizeof(uint32_t);
  const size_t threads = flag.word ? words : kThreads;
  const size_t groups = (words + threads - 1) / threads;
  return CU_CALL(WAITS, cuLaunchKernel, function_.load(), groups, 1, 1, threads, 1, 1, 0, stream,
                 arguments.data(), nullptr);
}

Status DownloadKernel::close() {
  Status status = module_ ? CU_CALL(WAITS, cuModuleUnload, module_) : Status();
  if (flag_memory_)
    status.also(CU_CALL(WAITS, cuMemFreeHost, flag_memory_));
  return status;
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
