// Copies with gaps, by a kernel. A copy engine takes as long for a short row as for a long one.
#pragma once

#include "plugins/cuda/api.h"

#include <mutex>

namespace davit::cuda {

class BlockKernel {
public:
  /// The device's context must be current. The first call loads the kernel.
  Status launch(CUstream stream, const davit_block &block);
  Status close();

private:
  Result<CUfunction> function();

  std::mutex mutex_;
  CUmodule module_ = nullptr;
  CUfunction function_ = nullptr;
};

} // namespace davit::cuda
