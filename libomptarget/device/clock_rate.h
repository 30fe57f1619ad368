// Measures the rate of a clock that only kernels can read, as OpenCL does not tell it.
#pragma once

#include "common/support/status.h"

#include <cstdint>
#include <functional>

namespace davit {

/// In hertz, to within half a percent unless the machine is very busy. It takes at most two
/// seconds.
Result<uint64_t> measure_clock_rate(const std::function<Result<uint64_t>()> &read_ticks);

} // namespace davit
