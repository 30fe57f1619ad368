#pragma once

#include <csignal>
#include <initializer_list>
#include <pthread.h>

namespace davit {

/// A thread that is started within this scope takes none of the signals sent to the program.
class BlockedSignals {
public:
  BlockedSignals() {
    sigset_t blocked;
    sigfillset(&blocked);
    // Faults are the thread's own, and drivers and crash reporters handle them. Profilers sample
    // it.
    for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF})
      sigdelset(&blocked, own);
    pthread_sigmask(SIG_SETMASK, &blocked, &before_);
  }
  ~BlockedSignals() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }
  BlockedSignals(const BlockedSignals &) = delete;
  BlockedSignals &operator=(const BlockedSignals &) = delete;

private:
  sigset_t before_{};
};

} // namespace davit
