#include "libomptarget/process/loader_list.h"

#include <atomic>
#include <unistd.h>

namespace davit::loader_list {
namespace {

constexpr useconds_t kPause = 50;
/// A walk can itself be held up, by a callback of the program's that has the list.
constexpr int kMostPauses = 20'000;

constinit std::atomic<uint32_t> walkers = 0;
constinit std::atomic<uint32_t> forks = 0;
/// This thread's walks in progress, and its fork, whose other handlers may lead to a walk.
constinit thread_local uint32_t depth = 0;

} // namespace

void walk(int (*visit)(dl_phdr_info *, size_t, void *), void *argument) {
  if (depth++ == 0)
    for (++walkers; forks != 0; ++walkers) {
      --walkers;
      usleep(kPause);
    }
  dl_iterate_phdr(visit, argument);
  if (--depth == 0)
    --walkers;
}

void before_fork() {
  const uint32_t own = depth++ > 0;
  ++forks;
  for (int pauses = 0; walkers > own && pauses < kMostPauses; ++pauses)
    usleep(kPause);
}

void after_fork_in_parent() {
  --depth;
  --forks;
}

void after_fork_in_child() {
  walkers = --depth > 0;
  forks = 0;
}

} // namespace davit::loader_list
