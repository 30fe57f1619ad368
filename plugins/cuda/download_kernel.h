// Small downloads by a kernel. When a copy engine has to wait for a kernel it starts 2 to 5 us
// later than another kernel would, which is a quarter of a short region that returns a result. The
// kernel can also raise a flag, which the host sees sooner than the end of a stream.
#pragma once

#include "plugins/cuda/api.h"

#include <atomic>
#include <map>
#include <mutex>
#include <vector>

namespace davit::cuda {

/// A word of pinned memory, and what the last download that was given it will write there.
struct DoneFlag {
  uint32_t *word = nullptr;
  uint32_t value = 0;

  /// False if that takes so long that the stream may have failed.
  bool wait_briefly() const;
};

class DownloadKernel {
public:
  static constexpr size_t kLargestFlagged = 4096;

  /// The device's context must be current for these two. Without a kernel, nothing `suits`.
  void load();
  Status launch(CUstream stream, void *to, const void *from, size_t size, DoneFlag flag) const;
  Status close();

  /// There are few, so its word may be null.
  DoneFlag take_flag();
  void put_back(DoneFlag flag);

  /// The kernel writes only to DAVIT_MEMORY_HOST.
  void add_destination(const void *memory, size_t size);
  void remove_destination(const void *memory);
  bool suits(const void *to, const void *from, size_t size);

private:
  std::atomic<bool> tried_ = false;
  CUmodule module_ = nullptr;
  std::atomic<CUfunction> function_ = nullptr;

  std::mutex mutex_;
  std::map<CUdeviceptr, CUdeviceptr> starts_by_end_;
  void *flag_memory_ = nullptr;
  std::vector<DoneFlag> spare_flags_;
};

} // namespace davit::cuda
