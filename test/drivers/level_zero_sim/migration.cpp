#include "test/drivers/level_zero_sim/migration.h"

#include "test/drivers/level_zero_sim/memory.h"

#include <algorithm>
#include <csignal>
#include <sys/mman.h>
#include <unistd.h>
#include <utility>

namespace ze_sim {
namespace {

/// The host's writes in this time are lost: the driver copies first, and protects afterwards.
constexpr useconds_t kTransferMicroseconds = 500;

struct Shared {
  Range range;
  bool is_on_host = false;

  bool holds(const void *address) const {
    return address >= range.begin && address < range.begin + range.size;
  }
  char *device_copy() const { return arena().contents + (range.begin - arena().addresses); }
};

/// It has a lock of its own, which the handler takes. No thread faults while it holds it.
struct Sharing {
  std::mutex mutex;
  std::vector<Shared> allocations;
  struct sigaction earlier_handler{};
};

Sharing &sharing() {
  static Sharing &instance = *new Sharing;
  return instance;
}

/// The copy is complete before any thread can see it.
void bring_to_host(Shared &shared) {
  const auto [begin, size] = shared.range;
  void *copy = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(copy != MAP_FAILED, "cannot make the host's copy of shared memory");
  std::memcpy(copy, shared.device_copy(), size);
  require(mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, begin) == begin,
          "cannot place the host's copy of shared memory");
  shared.is_on_host = true;
}

void take_from_host(Shared &shared) {
  if (!std::exchange(shared.is_on_host, false))
    return;
  ++costs().migrations;
  std::memcpy(shared.device_copy(), shared.range.begin, shared.range.size);
  usleep(kTransferMicroseconds);
  mprotect(shared.range.begin, shared.range.size, PROT_NONE);
}

void on_fault(int signal, siginfo_t *fault, void *context) {
  std::unique_lock lock(sharing().mutex);
  for (Shared &shared : sharing().allocations) {
    if (!shared.holds(fault->si_addr))
      continue;
    if (!shared.is_on_host)
      bring_to_host(shared);
    return;
  }
  lock.unlock();
  if (const struct sigaction &earlier = sharing().earlier_handler; earlier.sa_flags & SA_SIGINFO)
    earlier.sa_sigaction(signal, fault, context);
  else
    sigaction(signal, &earlier, nullptr); // The instruction faults again, into that one.
}

} // namespace

void start_sharing(Range allocation) {
  const std::lock_guard lock(sharing().mutex);
  if (static constinit bool is_installed = false; !std::exchange(is_installed, true)) {
    struct sigaction action{};
    action.sa_sigaction = on_fault;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGSEGV, &action, &sharing().earlier_handler);
  }
  sharing().allocations.push_back({allocation});
}

void stop_sharing(void *begin) {
  const std::lock_guard lock(sharing().mutex);
  const auto shared = std::ranges::find_if(sharing().allocations,
                                           [&](const Shared &each) { return each.holds(begin); });
  require(mmap(begin, shared->range.size, PROT_NONE, MAP_SHARED | MAP_FIXED, arena().file,
               shared->range.begin - arena().addresses) == begin,
          "cannot give shared memory back to the arena");
  sharing().allocations.erase(shared);
}

void migrate_to_device(const void *address) {
  const std::lock_guard lock(sharing().mutex);
  for (Shared &shared : sharing().allocations)
    if (shared.holds(address))
      take_from_host(shared);
}

void migrate_all_to_device() {
  const std::lock_guard lock(sharing().mutex);
  std::ranges::for_each(sharing().allocations, take_from_host);
}

} // namespace ze_sim
