#include "plugins/amdgpu/signals.h"

#include "plugins/amdgpu/devices.h"

namespace davit::amdgpu {

Result<CompletionRef> SignalPool::take() {
  hsa_signal_t signal{};
  {
    const std::scoped_lock lock(mutex_);
    if (!idle_.empty()) {
      signal = idle_.back();
      idle_.pop_back();
    }
  }
  if (signal.handle == 0)
    DAVIT_TRY(ROCR_CALL(hsa_signal_create, 1, 0U, nullptr, &signal));
  else // Nothing waits for it, so no event need be raised.
    api.hsa_signal_silent_store_relaxed(signal, 1);
  return CompletionRef(new Completion{signal}, [this](const Completion *completion) {
    const std::unique_ptr<const Completion> owned(completion);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(completion->signal);
  });
}

Status SignalPool::destroy() {
  Status status;
  for (const hsa_signal_t signal : std::exchange(idle_, {}))
    status.also(ROCR_CALL(hsa_signal_destroy, signal));
  return status;
}

Status wait_for(davit_device &device, const Completion &completion) {
  if (completion.finished())
    return {};
  // Sooner than ROCr's thread would, which an interrupt has to wake.
  if (const std::shared_ptr<HeldCopies> held = completion.held.lock()) {
    DAVIT_TRY(wait_for(device, held->awaited()));
    call_driver("hsa_amd_memory_async_copy", DAVIT_CALL_WAITS, [&] { held->release(); });
  }
  // A fault never completes the signal, so the wait looks up from time to time. ROCr spins for
  // the first 200 microseconds of each slice, which keeps short kernels quick.
  const uint64_t slice = driver().ticks_per_second / 10;
  const auto wait = [&] {
    while (!device.loss.happened())
      if (api.hsa_signal_wait_scacquire(completion.signal, HSA_SIGNAL_CONDITION_EQ, 0, slice,
                                        HSA_WAIT_STATE_BLOCKED) == 0)
        return HSA_STATUS_SUCCESS;
    return HSA_STATUS_ERROR;
  };
  if (call_driver("hsa_signal_wait_scacquire", DAVIT_CALL_WAITS, wait) == HSA_STATUS_SUCCESS)
    return {};
  return device.loss.status();
}

} // namespace davit::amdgpu
