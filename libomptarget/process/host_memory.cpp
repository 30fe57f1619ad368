#include "libomptarget/process/host_memory.h"

#include "common/support/text.h"
#include "libomptarget/process/loaded_object.h"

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

bool is_ordinary_host_memory(uintptr_t address) {
  FILE *maps = read_host_memory(address, 1).empty() ? nullptr : std::fopen("/proc/self/maps", "re");
  if (!maps)
    return false;
  bool is_ordinary = false;
  char *line = nullptr;
  for (size_t room = 0; getline(&line, &room, maps) > 0;) {
    char *rest = nullptr;
    if (std::strtoull(line, &rest, 16) <= address && address < std::strtoull(rest + 1, nullptr, 16))
      is_ordinary = !std::strstr(line, " /dev/") && !std::strstr(line, "(deleted)");
  }
  std::free(line);
  std::fclose(maps);
  return is_ordinary;
}

std::string caller_of(const void *return_address) {
  const std::optional<LoadedObject> object = LoadedObject::containing(return_address);
  if (!object)
    return "an unknown caller";
  return formatted("%s+%#" PRIxPTR, *object->path() ? object->path() : program_invocation_name,
                   reinterpret_cast<uintptr_t>(return_address) - 1 - object->base());
}

} // namespace davit
