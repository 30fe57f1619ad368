// Signals. Everything here needs the runtime's lock.
#pragma once

#include "test/drivers/hsa_sim/runtime.h"

#include <condition_variable>
#include <functional>
#include <optional>

namespace davit::sim {

struct Signal {
  static constexpr const char *kKind = "signal";

  void store(hsa_signal_value_t new_value);

  hsa_signal_value_t value = 0;
  std::condition_variable changed;
  /// Set for a queue's doorbell, which can only be stored to.
  std::function<void(hsa_signal_value_t)> ring;
  /// When the last profiled operation that completed this signal started and ended.
  std::optional<std::pair<uint64_t, uint64_t>> times;
};

/// Waits as the hardware does for a dependency: until the signal is 0. False if `stop` came first.
bool await_dependency(Lock &lock, hsa_signal_t signal, const bool &stop);
/// Decrements a completion signal, if there is one. `start` is given for profiled work.
void complete(hsa_signal_t signal, std::optional<uint64_t> start);

} // namespace davit::sim
