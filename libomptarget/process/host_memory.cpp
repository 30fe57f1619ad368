#include "libomptarget/process/host_memory.h"

#include "common/support/text.h"
#include "libomptarget/process/loaded_object.h"

#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <sys/uio.h>
#include <unistd.h>

namespace davit {

std::vector<char> read_host_memory(uintptr_t address, uint64_t bytes) {
  std::vector<char> copy(bytes);
  const iovec local{copy.data(), bytes};
  const iovec remote{reinterpret_cast<void *>(address), bytes};
  if (process_vm_readv(getpid(), &local, 1, &remote, 1, 0) != static_cast<ssize_t>(bytes))
    copy.clear();
  return copy;
}

Result<std::vector<MemoryArea>> read_memory_areas() {
  FILE *maps = std::fopen("/proc/self/maps", "re");
  if (!maps)
    return failure("cannot read /proc/self/maps: %s", std::strerror(errno));
  std::vector<MemoryArea> areas;
  char *line = nullptr;
  for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;) {
    void *begin = nullptr;
    void *end = nullptr;
    char access[5] = {};
    int name_at = 0;
    if (std::sscanf(line, "%p-%p %4s %*s %*s %*s %n", &begin, &end, access, &name_at) == 3)
      areas.push_back({static_cast<char *>(begin),
                       static_cast<size_t>(static_cast<char *>(end) - static_cast<char *>(begin)),
                       access[0] == 'r', access[2] == 'x',
                       std::string(line + name_at, std::strcspn(line + name_at, "\n"))});
  }
  std::free(line);
  std::fclose(maps);
  return areas;
}

const MemoryArea *KnownAreas::holding(uintptr_t address) const {
  const auto area = std::ranges::find_if(areas_, [&](const MemoryArea &known) {
    return address - reinterpret_cast<uintptr_t>(known.begin) < known.size;
  });
  return area == areas_.end() ? nullptr : &*area;
}

bool KnownAreas::is_ordinary(uintptr_t address) {
  if (read_host_memory(address, 1).empty())
    return false;
  if (!holding(address))
    if (Result<std::vector<MemoryArea>> areas = read_memory_areas(); areas.ok())
      areas_ = std::move(*areas);
  const MemoryArea *area = holding(address);
  return area && !area->name.starts_with("/dev/") && !area->name.ends_with("(deleted)");
}

std::string caller_of(const void *return_address) {
  const std::optional<LoadedObject> object = LoadedObject::containing(return_address);
  if (!object)
    return "an unknown caller";
  return formatted("%s+%#" PRIxPTR, *object->path() ? object->path() : program_invocation_name,
                   reinterpret_cast<uintptr_t>(return_address) - 1 - object->base());
}

} // namespace davit
