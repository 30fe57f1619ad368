// Completion signals. Creating one is a call into the kernel driver, so they are pooled.
#pragma once

#include "plugins/amdgpu/api.h"

#include <memory>
#include <mutex>
#include <vector>

namespace davit::amdgpu {

class HeldCopies;

/// Goes from 1 to 0 when its one operation finishes.
struct Completion {
  bool finished() const { return api.hsa_signal_load_scacquire(signal) == 0; }
  hsa_signal_t signal;
  /// For a copy that may not have gone to its engine yet. Set before another thread can see it.
  mutable std::weak_ptr<HeldCopies> held;
};

/// The signal returns to its pool with the last reference. So that it is not reset too early, all
/// queued work keeps references to its own signal and to those it waits for.
using CompletionRef = std::shared_ptr<const Completion>;

class SignalPool {
public:
  Result<CompletionRef> take();
  /// Needs every signal to be back.
  Status destroy();

private:
  std::mutex mutex_;
  std::vector<hsa_signal_t> idle_;
};

/// Blocks until the operation has finished or the device is lost.
Status wait_for(davit_device &device, const Completion &completion);

} // namespace davit::amdgpu
