#include "libomptarget/mapping/read_only.h"

#include "libomptarget/lifecycle/sharded_lock.h"
#include "libomptarget/process/loader_list.h"

#include <algorithm>
#include <cerrno>
#include <link.h>
#include <shared_mutex>
#include <span>
#include <sys/uio.h>
#include <unistd.h>
#include <vector>

namespace davit {
namespace {

/// The end and the start of each range, sorted.
using Ranges = std::vector<std::pair<uintptr_t, uintptr_t>>;

constinit ShardedLock lock;
constinit Ranges *noted = nullptr;

Ranges current_ranges() {
  Ranges ranges;
  loader_list::walk(
      [](dl_phdr_info *object, size_t, void *found) {
        for (const Elf64_Phdr &segment : std::span(object->dlpi_phdr, object->dlpi_phnum))
          if (segment.p_type == PT_GNU_RELRO ||
              (segment.p_type == PT_LOAD && !(segment.p_flags & PF_W))) {
            const uintptr_t begin = object->dlpi_addr + segment.p_vaddr;
            static_cast<Ranges *>(found)->emplace_back(begin + segment.p_memsz, begin);
          }
        return 0;
      },
      &ranges);
  std::ranges::sort(ranges);
  return ranges;
}

bool covers(const Ranges &ranges, uintptr_t address) {
  const auto found = std::ranges::upper_bound(ranges, address, {}, &Ranges::value_type::first);
  return found != ranges.end() && found->second <= address;
}

} // namespace

void note_read_only_memory() {
  auto *fresh = new Ranges(current_ranges());
  const std::lock_guard alone(lock);
  delete std::exchange(noted, fresh);
}

bool is_read_only(uintptr_t address) {
  std::shared_lock shared(lock);
  if (!noted || !covers(*noted, address)) [[likely]]
    return false;
  shared.unlock();
  return covers(current_ranges(), address);
}

bool refuses_writes(uintptr_t address) {
  const iovec byte{reinterpret_cast<void *>(address), 1};
  return process_vm_readv(getpid(), &byte, 1, &byte, 1, 0) < 0 && errno == EFAULT;
}

} // namespace davit
