// Finding NVIDIA GPUs, and sharing their primary contexts with the program's own CUDA code.
#pragma once

#include "plugins/cuda/api.h"
#include "plugins/cuda/block_kernel.h"
#include "plugins/cuda/download_kernel.h"
#include "plugins/cuda/events.h"

#include <atomic>
#include <mutex>
#include <set>
#include <string>

namespace davit::cuda {

/// What is known of a device without opening it.
struct Description {
  CUdevice id = 0;
  std::string name, driver_version, arch, unusable;
  davit_device_info info{}; ///< Without its strings.
  uint32_t sm = 0;          ///< The compute capability, such as 90.
};

Status load(const davit_host *host);
Status init(uint32_t *device_count);
Status deinit();
Status device_info(uint32_t index, davit_device_info *info);
Status device_accepts(uint32_t index, const davit_code *code);
Status device_open(uint32_t index, davit_device **device);
Status device_close(davit_device *device);

} // namespace davit::cuda

struct davit_device {
  const davit::cuda::Description &description;
  CUcontext context;
  davit::cuda::EventPool events;
  davit::cuda::DeviceClock clock;
  davit::cuda::DownloadKernel download_kernel;
  davit::cuda::BlockKernel block_kernel;
  std::atomic<uint64_t> modules_changed = 0;
  /// Some code uses CUDA's own printf, whose output appears when a stream is synchronised.
  std::atomic<bool> driver_prints = false;

  std::mutex peers_mutex;
  std::set<CUdevice> known_peers;
};

namespace davit::cuda {

/// Makes a device's context current for a scope, and then puts the program's own back.
class CurrentContext {
public:
  explicit CurrentContext(const davit_device &device)
      : pushed_(CU_CODE(PROMPT, cuCtxPushCurrent, device.context)) {}
  CurrentContext(const CurrentContext &) = delete;
  ~CurrentContext() {
    if (CUcontext popped = nullptr; pushed_ == CUDA_SUCCESS)
      CU_CODE(PROMPT, cuCtxPopCurrent, &popped);
  }
  Status status() const { return checked("cuCtxPushCurrent", pushed_); }

private:
  CUresult pushed_;
};

} // namespace davit::cuda
