// OpenMP's trait specifications, with which OMP_AVAILABLE_DEVICES chooses and orders devices.
#pragma once

#include "common/discovery/device_candidate.h"
#include "common/support/status.h"

#include <span>
#include <vector>

namespace davit {

/// The positions in `devices` that a list such as "(kind(gpu) && !vendor(amd))[0:2], *" selects.
/// Whether the list is valid does not depend on the devices.
Result<std::vector<size_t>> select_by_traits(std::string_view list,
                                             std::span<const DeviceCandidate> devices);

} // namespace davit
