#include "libomptarget/lifecycle/caller_state.h"

#include "libomptarget/process/driver_libraries.h"

#include <fcntl.h>
#include <unistd.h>

namespace davit {

using driver_calls::kProgramsSignals;

CallerState::CallerState() {
  for (size_t i = 0; i < actions_.size(); ++i)
    sigaction(kProgramsSignals[i], nullptr, &actions_[i]);
  pthread_sigmask(SIG_SETMASK, nullptr, &mask_);
  sigaltstack(nullptr, &signal_stack_);
  std::fegetenv(&floating_point_);
  // Reading or writing such a descriptor fails, as it did while the stream was closed.
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream)
    if (fcntl(stream, F_GETFD) < 0)
      placeholders_.push_back(open("/", O_PATH | O_CLOEXEC));
}

CallerState::~CallerState() {
  for (const int placeholder : placeholders_)
    if (const int flags = fcntl(placeholder, F_GETFL); flags >= 0 && (flags & O_PATH))
      close(placeholder);
  std::fesetenv(&floating_point_);
  if (!(signal_stack_.ss_flags & SS_ONSTACK))
    sigaltstack(&signal_stack_, nullptr);
  restore_handlers();
  pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
}

void CallerState::restore_handlers() const {
  for (size_t i = 0; i < actions_.size(); ++i) {
    const int signal = kProgramsSignals[i];
    struct sigaction now{};
    sigaction(signal, nullptr, &now);
    if (now.sa_handler == actions_[i].sa_handler || driver_calls::may_drivers_handle(signal))
      continue;
    // Another thread of the program may have changed it. Only the filter can tell.
    if (!driver_calls::is_installed() || is_in_driver(reinterpret_cast<void *>(now.sa_handler)))
      sigaction(signal, &actions_[i], nullptr);
  }
}

} // namespace davit
