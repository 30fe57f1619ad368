#include "libomptarget/device/unified_memory.h"

#include "common/support/settings.h"
#include "common/support/text.h"
#include "libomptarget/process/driver_libraries.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace davit {
namespace {

constinit std::mutex one_loan_at_a_time;

struct Area {
  char *begin;
  size_t size;
};

/// Leaves out code, the system's own pages, devices, and the files of drivers.
bool may_hold_data(const Area &area, std::string_view access, std::string_view name) {
  if (access[0] != 'r' || access[2] == 'x' || name.starts_with("[v"))
    return false;
  if (name.starts_with("/dev/"))
    return name.starts_with("/dev/shm/") || name.starts_with("/dev/zero");
  return !name.starts_with('/') || !is_in_driver(area.begin + (area.size / 2));
}

Result<std::vector<Area>> data_areas() {
  FILE *maps = std::fopen("/proc/self/maps", "re");
  if (!maps)
    return failure("%s needs /proc/self/maps: %s", settings::kLendMemory.name, strerror(errno));
  std::vector<Area> areas;
  char *line = nullptr;
  for (size_t capacity = 0; getline(&line, &capacity, maps) > 0;) {
    void *begin = nullptr;
    void *end = nullptr;
    char access[5] = {};
    int name_at = 0;
    if (std::sscanf(line, "%p-%p %4s %*s %*s %*s %n", &begin, &end, access, &name_at) != 3)
      continue;
    const Area area{static_cast<char *>(begin),
                    static_cast<size_t>(static_cast<char *>(end) - static_cast<char *>(begin))};
    if (may_hold_data(area, access, line + name_at))
      areas.push_back(area);
  }
  std::free(line);
  std::fclose(maps);
  return areas;
}

} // namespace

Status check_unified_memory(const davit_device_info &info) {
  const bool can_borrow = info.flags & DAVIT_DEVICE_READS_PINNED_MEMORY;
  if ((info.flags & DAVIT_DEVICE_READS_HOST_MEMORY) ||
      (can_borrow && settings::kLendMemory.enabled()))
    return {};
  std::string setting;
  if (can_borrow)
    setting = formatted("set %s=on (slow), ", settings::kLendMemory.name);
  else if (info.host_memory_remedy)
    setting = formatted("%s, ", info.host_memory_remedy);
  return failure("the program requires unified_shared_memory, and this device cannot use the "
                 "host's memory; %smap the data and drop the requirement, or use another device",
                 setting.c_str());
}

MemoryLoan::MemoryLoan(DriverHandle driver) : driver_(driver), turn_(one_loan_at_a_time) {}

MemoryLoan::~MemoryLoan() {
  for (void *begin : lent_)
    if (const Status status = driver_.plugin->memory_unpin(driver_.device, begin);
        !status.is(DAVIT_ERROR_DEVICE_LOST))
      warn_if_failed(status);
}

Status MemoryLoan::lend() {
  const std::vector<Area> areas = DAVIT_UNWRAP(data_areas());
  lent_.reserve(areas.size());
  size_t bytes = 0;
  size_t largest_refused = 0;
  for (const auto [begin, size] : areas) {
    Status status = driver_.plugin->memory_pin(driver_.device, begin, size);
    if (status.is(DAVIT_ERROR_DEVICE_LOST))
      return status;
    if (status.ok()) {
      lent_.push_back(begin);
      bytes += size;
      continue;
    }
    status = std::move(status).within(
        formatted("%s at %p", readable_bytes(size).c_str(), static_cast<void *>(begin)));
    DAVIT_DEBUG("not lending %s", status.text().c_str());
    if (size > largest_refused) {
      largest_refused = size;
      refusal_ = std::move(status);
    }
  }
  DAVIT_DEBUG("lending %s in %zu areas", readable_bytes(bytes).c_str(), lent_.size());
  return {};
}

Status MemoryLoan::explain(Status outcome) const {
  if (!outcome.is(DAVIT_ERROR_DEVICE_LOST) || refusal_.ok())
    return outcome;
  return std::move(outcome).within(
      formatted("the kernel may have used memory that %s could not page-lock, such as %s",
                settings::kLendMemory.name, refusal_.text().c_str()));
}

} // namespace davit
