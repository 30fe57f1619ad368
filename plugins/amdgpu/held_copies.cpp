#include "plugins/amdgpu/held_copies.h"

#include <unistd.h>

namespace davit::amdgpu {

// ROCr refuses a pointer to no signals, and blocks while the engine's ring is full.
hsa_status_t EngineCopy::start() const {
  const bool follows = after.handle != 0;
  return api.hsa_amd_memory_async_copy(to, to_agent, from, from_agent, size, follows,
                                       follows ? &after : nullptr, done);
}

Result<std::shared_ptr<HeldCopies>> CopyHolder::hold_until(CompletionRef awaited) {
  const hsa_signal_t signal = awaited->signal;
  auto held = std::make_shared<HeldCopies>(*this, std::move(awaited));
  auto *for_handler = new std::shared_ptr(held);
  ++handlers_;
  Status status = ROCR_CALL(hsa_amd_signal_async_handler, signal, HSA_SIGNAL_CONDITION_EQ, 0,
                            on_finished, for_handler);
  if (status.ok())
    return held;
  --handlers_;
  delete for_handler;
  return status;
}

bool CopyHolder::on_finished(hsa_signal_value_t, void *held) {
  auto *copies = static_cast<std::shared_ptr<HeldCopies> *>(held);
  CopyHolder &holder = (*copies)->holder();
  (*copies)->release();
  delete copies;
  // The device may be closed from here on.
  --holder.handlers_;
  return false;
}

void CopyHolder::await_handlers() const {
  if (handlers_ > 0)
    call_driver("hsa_amd_signal_async_handler", DAVIT_CALL_PROMPT, [&] {
      while (handlers_ > 0)
        usleep(100);
    });
}

bool HeldCopies::add(const EngineCopy &copy) {
  const std::scoped_lock lock(mutex_);
  if (!is_released_)
    copies_.push_back(copy);
  return !is_released_;
}

void HeldCopies::release() {
  const std::scoped_lock lock(mutex_);
  is_released_ = true;
  for (const EngineCopy &copy : std::exchange(copies_, {})) {
    const hsa_status_t status = copy.start();
    if (status == HSA_STATUS_SUCCESS)
      continue;
    holder_.failure_ = status;
    // A finished operation stands for all those before it.
    while (copy.after.handle != 0 && api.hsa_signal_load_scacquire(copy.after) != 0)
      usleep(100);
    api.hsa_signal_store_screlease(copy.done, 0);
  }
}

} // namespace davit::amdgpu
