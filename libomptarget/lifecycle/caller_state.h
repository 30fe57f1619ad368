#pragma once

#include "libomptarget/process/driver_calls.h"
#include "libomptarget/support/cores.h"

#include <array>
#include <cfenv>
#include <csignal>
#include <vector>

namespace davit {

/// Shields the program from a driver that starts or builds on one of its threads. The driver sees
/// all of the process's cores and cannot take the number of a closed standard stream. Afterwards
/// the signal handlers, mask and stack, the binding and the floating-point modes are as before.
class CallerState {
public:
  CallerState();
  ~CallerState();
  CallerState(const CallerState &) = delete;
  CallerState &operator=(const CallerState &) = delete;

private:
  void restore_handlers() const;

  const AllCores all_cores_;
  std::array<struct sigaction, std::size(driver_calls::kProgramsSignals)> actions_{};
  sigset_t mask_{};
  stack_t signal_stack_{};
  std::fenv_t floating_point_{};
  std::vector<int> placeholders_;
};

} // namespace davit
