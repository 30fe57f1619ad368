#include "test/drivers/hostile/pins.h"

#include "test/drivers/hostile/referee.h"

#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>

namespace hostile {
namespace {

constinit davit_plugin inner{};
constinit std::mutex mutex;

/// The end of each pinned range, by its start.
std::map<char *, char *> &pins() {
  static auto &instance = *new std::map<char *, char *>;
  return instance;
}

void write_pins() {
  const std::scoped_lock lock(mutex);
  const char *path = std::getenv("HOSTILE_PINS");
  FILE *file = path ? std::fopen(path, "we") : nullptr;
  if (!file)
    violation("HOSTILE_PINS does not name a file that can be written");
  for (const auto [begin, end] : pins())
    std::fprintf(file, "%p %p\n", static_cast<void *>(begin), static_cast<void *>(end));
  std::fclose(file);
}

} // namespace

void reach_only_pinned_memory(davit_plugin &table) {
  inner = table;
  table.device_info = [](uint32_t index, davit_device_info *info) {
    davit_error *error = inner.device_info(index, info);
    info->flags &= ~DAVIT_DEVICE_READS_HOST_MEMORY;
    info->flags |= DAVIT_DEVICE_READS_PINNED_MEMORY;
    return error;
  };
  table.memory_pin = [](davit_device *, void *memory, size_t size) -> davit_error * {
    account("pin", 1);
    char *begin = static_cast<char *>(memory);
    const std::scoped_lock lock(mutex);
    if (const auto after = pins().lower_bound(begin + size);
        after != pins().begin() && std::prev(after)->second > begin)
      violation("memory was pinned twice");
    pins().emplace(begin, begin + size);
    return nullptr;
  };
  table.memory_unpin = [](davit_device *, void *memory) -> davit_error * {
    account("pin", -1);
    const std::scoped_lock lock(mutex);
    if (pins().erase(static_cast<char *>(memory)) == 0)
      violation("memory was unpinned that is not pinned");
    return nullptr;
  };
  table.launch = [](davit_queue *queue, davit_kernel *kernel, const davit_launch *launch,
                    davit_event **done) {
    write_pins();
    return inner.launch(queue, kernel, launch, done);
  };
}

} // namespace hostile
