#include "libomptarget/device/unified_memory.h"

#include "common/support/settings.h"
#include "common/support/text.h"
#include "libomptarget/process/driver_libraries.h"
#include "libomptarget/process/host_memory.h"

namespace davit {
namespace {

constinit std::mutex one_loan_at_a_time;

/// Leaves out code, the system's own pages, devices, and the files of drivers.
bool may_hold_data(const MemoryArea &area) {
  const std::string &name = area.name;
  if (!area.is_readable || area.is_code || name.starts_with("[v"))
    return false;
  if (name.starts_with("/dev/"))
    return name.starts_with("/dev/shm/") || name.starts_with("/dev/zero");
  return !name.starts_with('/') || !is_in_driver(area.begin + (area.size / 2));
}

Result<std::vector<MemoryArea>> data_areas() {
  Result<std::vector<MemoryArea>> areas = read_memory_areas();
  if (!areas.ok())
    return std::move(areas).status().within(settings::kLendMemory.name);
  std::erase_if(*areas, [](const MemoryArea &area) { return !may_hold_data(area); });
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
  const std::vector<MemoryArea> areas = DAVIT_UNWRAP(data_areas());
  lent_.reserve(areas.size());
  size_t bytes = 0;
  size_t largest_refused = 0;
  for (const MemoryArea &area : areas) {
    Status status = driver_.plugin->memory_pin(driver_.device, area.begin, area.size);
    if (status.is(DAVIT_ERROR_DEVICE_LOST))
      return status;
    if (status.ok()) {
      lent_.push_back(area.begin);
      bytes += area.size;
      continue;
    }
    status = std::move(status).within(
        formatted("%s at %p", readable_bytes(area.size).c_str(), static_cast<void *>(area.begin)));
    DAVIT_DEBUG("not lending %s", status.text().c_str());
    if (area.size > largest_refused) {
      largest_refused = area.size;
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
