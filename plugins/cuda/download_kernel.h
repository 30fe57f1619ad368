// Small downloads by a kernel. When a copy engine has to wait for a kernel it starts 2 to 5 us
// later than another kernel would, which is a quarter of a short region that returns a result.
#pragma once

#include "plugins/cuda/api.h"

#include <atomic>
#include <map>
#include <mutex>

namespace davit::cuda {

class DownloadKernel {
public:
  /// The device's context must be current for these two. Without a kernel, nothing `suits`.
  void load();
  Status launch(CUstream stream, void *to, const void *from, size_t size) const;
  Status close();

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
};

} // namespace davit::cuda
