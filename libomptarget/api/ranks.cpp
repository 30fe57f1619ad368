#include "libomptarget/api/ranks.h"

#include "common/discovery/rank.h"
#include "libomptarget/api/runtime.h"
#include "libomptarget/process/default_device.h"
#include "libomptarget/process/edits.h"

#include <algorithm>
#include <cstdlib>

namespace davit {
namespace {

bool user_has_chosen() { return std::getenv("OMP_DEFAULT_DEVICE"); }

// Numbers stay as they are, for programs that choose a device by rank themselves.
int choose_for_rank() {
  constexpr int kUndecided = -1;
  static constinit std::atomic<int> chosen = kUndecided;
  if (chosen != kUndecided) [[likely]]
    return chosen;
  if (user_has_chosen())
    return chosen = 0;
  const Gate gate(Gate::Purpose::Bookkeeping);
  Runtime &runtime = Runtime::get();
  const std::span<Device *const> devices =
      gate.entry() == Gate::Entry::Open ? runtime.devices() : runtime.known_devices();
  if (devices.empty())
    return 0;
  // Only among devices like the first: a rank on the CPU would hold up those on GPUs.
  const auto alike = std::ranges::find_if(devices, [&](const Device *device) {
    return (device->info.flags ^ devices.front()->info.flags) & DAVIT_DEVICE_CPU;
  });
  const uint32_t rank = local_rank().value_or(0);
  const auto number = static_cast<int>(rank % (alike - devices.begin()));
  DAVIT_DEBUG("local rank %u defaults to device %d", rank, number);
  return chosen = number;
}

} // namespace

void spread_ranks_over_devices() {
  if (local_rank().value_or(0) != 0 && !user_has_chosen() &&
      !default_device::defer_to(choose_for_rank))
    edits::report_missing(edits::Edit::DefaultDevice);
}

} // namespace davit
