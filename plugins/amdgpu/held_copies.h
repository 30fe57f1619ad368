// Copies that wait on the host, and not on their engine, for earlier work. Before ROCm 6.3 an
// engine can miss such a wait, and in any version all copies in that direction queue behind it.
#pragma once

#include "plugins/amdgpu/signals.h"

#include <atomic>

namespace davit::amdgpu {

struct EngineCopy {
  hsa_status_t start() const;

  void *to;
  hsa_agent_t to_agent;
  const void *from;
  hsa_agent_t from_agent;
  size_t size;
  hsa_signal_t done;
  hsa_signal_t after{}; ///< None, or that of an earlier copy between the same agents.
};

/// What one device keeps of its HeldCopies.
class CopyHolder {
public:
  /// The result has no copies yet. ROCr's thread releases it once `awaited` has finished.
  Result<std::shared_ptr<HeldCopies>> hold_until(CompletionRef awaited);
  /// Fails for good once a held copy could not start. Its signal was completed all the same.
  Status status() const { return to_status("hsa_amd_memory_async_copy", failure_); }
  /// A handler cannot be withdrawn. Needs all work to have finished.
  void await_handlers() const;

private:
  friend class HeldCopies;

  static bool on_finished(hsa_signal_value_t, void *held);

  std::atomic<unsigned> handlers_ = 0;
  std::atomic<hsa_status_t> failure_ = HSA_STATUS_SUCCESS;
};

/// Consecutive copies of one queue. Any thread may use it.
class HeldCopies {
public:
  HeldCopies(CopyHolder &holder, CompletionRef awaited)
      : holder_(holder), awaited_(std::move(awaited)) {}

  const Completion &awaited() const { return *awaited_; }
  CopyHolder &holder() const { return holder_; }
  /// False if they have been released, so that the copy can start at once.
  bool add(const EngineCopy &copy);
  /// Starts those that have not started. `awaited` has finished.
  void release();

private:
  CopyHolder &holder_;
  const CompletionRef awaited_;
  std::mutex mutex_;
  std::vector<EngineCopy> copies_;
  bool is_released_ = false;
};

} // namespace davit::amdgpu
