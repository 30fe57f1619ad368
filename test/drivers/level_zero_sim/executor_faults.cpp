#include "test/drivers/level_zero_sim/executor_faults.h"

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <mutex>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

namespace ze_sim {
namespace {

constexpr uintptr_t kPageBytes = 4096;

/// Encloses all memory without atomics. Nothing else in it is protected.
constinit std::atomic<char *> guarded_begin = nullptr;
constinit std::atomic<char *> guarded_end = nullptr;

bool has_lock_prefix(const unsigned char *instruction) {
  constexpr unsigned char kOperandSize = 0x66;
  constexpr unsigned char kLock = 0xf0;
  return instruction[instruction[0] == kOperandSize ? 1 : 0] == kLock;
}

void on_fault(int /*signal*/, siginfo_t *fault, void *context) {
  auto *address = static_cast<char *>(fault->si_addr);
  const char *what = "faulted";
  if (address >= guarded_begin && address < guarded_end) {
    const greg_t instruction = static_cast<ucontext_t *>(context)->uc_mcontext.gregs[REG_RIP];
    if (!has_lock_prefix(reinterpret_cast<const unsigned char *>(instruction))) {
      mprotect(address - reinterpret_cast<uintptr_t>(address) % kPageBytes, kPageBytes,
               PROT_READ | PROT_WRITE);
      return;
    }
    what = "made an atomic operation on host memory";
  }
  dprintf(STDERR_FILENO, "level-zero-sim: a kernel %s at address %p\n", what, fault->si_addr);
  _exit(1);
}

} // namespace

void catch_faults() {
  struct sigaction action{};
  action.sa_sigaction = on_fault;
  action.sa_flags = SA_SIGINFO;
  for (const int signal : {SIGSEGV, SIGBUS})
    sigaction(signal, &action, nullptr);
}

void forbid_atomics(Range range) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  guarded_begin = guarded_begin ? std::min(guarded_begin.load(), range.begin) : range.begin;
  guarded_end = std::max(guarded_end.load(), range.begin + range.size);
  mprotect(range.begin, range.size, PROT_READ);
}

} // namespace ze_sim
